#pragma once

#include <heddle/bridge/detail/report_once.hpp>
#include <heddle/scope.hpp>

#include <concepts>
#include <utility>

namespace heddle {
namespace detail {

/// The callable of a job whose outcome goes to `Done`.
template <class F, class Done>
class reporting_call {
  using result = call_result_t<F>;

 public:
  reporting_call(F fn, Done done) : fn_(std::move(fn)), report_(std::move(done)) {}

  task<> operator()() {
    block work;
    outcome<result> ended = co_await work.run(fn_);
    const bool cancelled = ended.cancelled();
    report_(std::move(ended));
    if (cancelled) co_await end_as_cancelled();
  }

 private:
  F fn_;
  report_once<outcome<result>, Done> report_;
};

}  // namespace detail

/// For plain code: launches `fn()` into `owner`, and calls `done(outcome)` on its dispatcher when it ends.
///
/// `done` is called exactly once, and takes the failure in the scope's place. If the job never starts, the outcome is
/// cancelled; if that is because the scope is cancelled or closed, `done` is called inside this call. An
/// `owned_scope` that takes no more work then throws `closed_error`.
template <std::invocable F, std::invocable<outcome<call_result_t<F>>> Done>
job launch_then(scope& owner, context where, F fn, Done done) {
  return owner.launch(std::move(where), detail::reporting_call<F, Done>(std::move(fn), std::move(done)));
}

template <std::invocable F, std::invocable<outcome<call_result_t<F>>> Done>
job launch_then(scope& owner, F fn, Done done) {
  return heddle::launch_then(owner, context(), std::move(fn), std::move(done));
}

}  // namespace heddle
