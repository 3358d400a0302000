#pragma once

#include <heddle/scope.hpp>

#include <concepts>
#include <optional>
#include <utility>

namespace heddle {
namespace detail {

/// Calls `Done` exactly once: with the outcome, or as cancelled if it is destroyed before it has run.
template <class F, class Done>
class reporting_call {
  using result = call_result_t<F>;

 public:
  reporting_call(F fn, Done done) : fn_(std::move(fn)), done_(std::move(done)) {}
  reporting_call(reporting_call&& other) noexcept(std::is_nothrow_move_constructible_v<F>)
      : fn_(std::move(other.fn_)), done_(std::move(other.done_)) {
    other.done_.reset();
  }
  reporting_call& operator=(reporting_call&&) = delete;
  ~reporting_call() {
    if (done_) report(outcome<result>({}, nullptr));
  }

  task<> operator()() {
    block work;
    outcome<result> ended = co_await work.run(fn_);
    const bool cancelled = ended.cancelled();
    report(std::move(ended));
    if (cancelled) co_await end_as_cancelled();
  }

 private:
  void report(outcome<result>&& ended) noexcept {
    try {
      (*done_)(std::move(ended));
    } catch (...) {
      report_failure(std::current_exception());
    }
    done_.reset();
  }

  F fn_;
  std::optional<Done> done_;
};

}  // namespace detail

/// For plain code: launches `fn()` into `owner`, and calls `done(outcome)` on its dispatcher when it ends.
///
/// `done` is called exactly once, and takes the failure in the scope's place. If the job never starts, the outcome is
/// cancelled; if that is because the scope is cancelled or closed, `done` is called inside this call.
template <std::invocable F, std::invocable<outcome<call_result_t<F>>> Done>
job launch_then(scope& owner, context where, F fn, Done done) {
  return owner.launch(std::move(where), detail::reporting_call<F, Done>(std::move(fn), std::move(done)));
}

template <std::invocable F, std::invocable<outcome<call_result_t<F>>> Done>
job launch_then(scope& owner, F fn, Done done) {
  return heddle::launch_then(owner, context(), std::move(fn), std::move(done));
}

}  // namespace heddle
