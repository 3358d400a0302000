#include <heddle/flow/detail/link.hpp>

#include <heddle/failure.hpp>
#include <heddle/scope.hpp>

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
    if (is_cancelled()) co_await std::move(ended);
    end.failure = ended.failure();
    end.completed = ended.completed();
    close();
  };
  co_await with_scope([&](scope& jobs) -> task<> {
    jobs.launch(std::move(where), std::ref(produce));
    co_await consumer;
    if (end.failure) std::rethrow_exception(std::exchange(end.failure, nullptr));
    if (!end.completed) co_await end_as_cancelled();
  });
}

}  // namespace heddle::detail
