#pragma once

#include <heddle/detail/job_core.hpp>

#include <coroutine>
#include <type_traits>

namespace heddle {

namespace detail {
template <class Operation>
class suspension_awaiter;
}

/// The one way to wait. Timers, channels, locks and sockets all derive from this, and so can your own operation.
///
/// A derived class gives these public members, all called on the waiting job's dispatcher:
/// - `void start()` begins the operation, which someone then settles exactly once, from any thread, even before `start`
///   returns. If it throws, nobody may. It is not called in a cancelled job.
/// - `T result()`, optional, is the value of the `co_await`. It may throw.
/// - `bool try_now()`, optional, finishes without waiting if it can. It may be skipped, so `start` must handle that
///   too.
/// - `cancel` and `what`, below.
///
/// An operation must be movable until it is awaited, and must not start anything before that.
class suspension {
 public:
  /// Hide this with `false` in an operation that starts, and runs to its end, even in a cancelled job.
  static constexpr bool cancellable = true;

  suspension& operator=(const suspension&) = delete;

  /// The cancel hook: called at most once, after `start`, if the job is cancelled while this is not settled.
  /// Give true if the operation is withdrawn, had no effect, and will be settled by nobody: the job then unwinds. Give
  /// false if it has been or will be settled, now or later: the job goes on waiting for that. Another thread may be
  /// settling it during the call.
  virtual bool cancel() noexcept { return false; }

  /// What a task dump says that the job waits for. Called from any thread, so give a constant.
  [[nodiscard]] virtual const char* what() const noexcept { return "an operation"; }

  /// Settles the operation: the job resumes on its dispatcher and takes `result()`, even if it is cancelled.
  /// This object may be gone by the time the call returns. Hold no lock that the job's dispatcher takes.
  void complete() noexcept { job_->settle(detail::settlement::completed, false); }

  /// As `complete`, but runs the job's next step inside the call. For a dispatcher, at a point where it may run a step.
  void complete_here() noexcept { job_->settle(detail::settlement::completed, true); }

  /// Settles the operation as having had no effect: the job unwinds.
  void complete_cancelled() noexcept { job_->settle(detail::settlement::cancelled, false); }

  /// Whether the waiting job is cancelled, which may be so before `cancel` is called. Valid until this is settled.
  [[nodiscard]] bool cancel_requested() const noexcept { return job_->is_cancelled(); }

  /// The waiting job's dispatcher. Valid until this is settled, and in `result`.
  [[nodiscard]] dispatcher& job_dispatcher() const noexcept { return *job_->ambient->where; }

 protected:
  suspension() = default;
  suspension(const suspension& /*other*/) noexcept {}
  ~suspension() = default;

  /// From `start`, if nobody else knows of the operation: a cheaper `complete`.
  void complete_in_start() noexcept { job_->settled.store(detail::settlement::completed, std::memory_order_relaxed); }

  /// From `start`: completes, but sends the job to the back of its dispatcher's queue first.
  void complete_after_yield() noexcept {
    job_->budget = -1;
    complete_in_start();
  }

  /// From `try_now`, `start`, `cancel` or `result`: takes `mutex` without looking up the thread.
  [[nodiscard]] biased_mutex::guard hold(biased_mutex& mutex) const noexcept {
    return biased_mutex::guard(mutex, *job_->thread);
  }

 private:
  template <class Operation>
  friend class detail::suspension_awaiter;

  detail::job_core* job_ = nullptr;
};

namespace detail {

/// `Operation` is a reference, unless an `operator co_await` made the operation.
template <class Operation>
class suspension_awaiter {
 public:
  template <class Make>
  [[gnu::always_inline]] suspension_awaiter(frame& waiting, Make make) : operation_(make()) {
    static_cast<suspension&>(operation_).job_ = waiting.job;
  }

  [[gnu::always_inline]] bool await_ready() {
    const bool may_proceed = job().may_proceed();
    if constexpr (requires { operation_.try_now(); }) {
      return may_proceed && operation_.try_now();
    } else {
      return false;
    }
  }

  bool await_suspend(std::coroutine_handle<> /*waiting*/) {
    job_core& waiting = job();
    if (!waiting.begin_wait(operation_, std::remove_reference_t<Operation>::cancellable)) return true;
    try {
      operation_.start();
    } catch (...) {
      waiting.next_step = step::proceed;
      throw;
    }
    return !waiting.wait_is_over();
  }

  decltype(auto) await_resume() {
    if constexpr (requires { operation_.result(); }) return operation_.result();
  }

 private:
  job_core& job() noexcept { return *static_cast<suspension&>(operation_).job_; }

  Operation operation_;
};

}  // namespace detail
}  // namespace heddle
