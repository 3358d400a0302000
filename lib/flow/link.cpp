#include <heddle/flow/detail/link.hpp>
#include <heddle/on_exit.hpp>

#include <heddle/failure.hpp>
#include <heddle/scope.hpp>

#include <functional>

namespace heddle::detail {

task<> run_beside(context where, task<> producer, std::function<void()> close, task<> consumer) {
  // Written before `close`, and read once the consumer has seen that or the scope has ended.
  struct producer_end {
    ~producer_end() {
      if (failure) report_failure(failure);
    }
    std::exception_ptr failure;
    bool completed = false;
  } end;

  auto produce = [&]() -> task<> {
    block work;
    auto start = [&] { return std::move(producer); };
    outcome<void> ended = co_await work.run(start);
    // A failure in clean-up has no consumer left to pass it on.
    if (is_cancelled() && !ended.completed()) co_return co_await std::move(ended);
    end.failure = ended.failure();
    end.completed = ended.completed();
  };
  // The job's callable holds this, so it closes however the job ends, even without a first step.
  on_exit closer(std::ref(close));
  co_await with_scope([&](scope& jobs) -> task<> {
    jobs.launch(std::move(where), [&produce, at_end = std::move(closer)] { return produce(); });
    co_await consumer;
    if (end.failure) std::rethrow_exception(std::exchange(end.failure, nullptr));
    if (!end.completed) co_await end_as_cancelled();
  });
}

}  // namespace heddle::detail
