#pragma once

#include <heddle/detail/job_core.hpp>

#include <coroutine>
#include <exception>
#include <utility>

namespace heddle {

/// How some work ended: completed, failed or cancelled.
class ending {
 public:
  [[nodiscard]] bool completed() const noexcept { return completed_; }
  [[nodiscard]] bool failed() const noexcept { return failure_ != nullptr; }
  [[nodiscard]] bool cancelled() const noexcept { return !completed() && !failed(); }

  /// Null unless it failed.
  [[nodiscard]] const std::exception_ptr& failure() const noexcept { return failure_; }

 protected:
  ending(bool has_result, std::exception_ptr error) noexcept : failure_(std::move(error)), completed_(has_result) {}

 private:
  std::exception_ptr failure_;
  bool completed_;
};

/// How a block ended, with its result if it completed.
///
/// `co_await std::move(outcome)` passes it on: that gives the result, throws the failure, or goes on unwinding.
template <class T>
class [[nodiscard]] outcome : public ending {
 public:
  /// Of work that was cancelled.
  outcome() noexcept : ending(false, nullptr) {}
  outcome(detail::result_slot<T>&& result, std::exception_ptr error)
      : ending(result.filled(), std::move(error)), result_(std::move(result)) {}

  /// The result. Only if it completed.
  decltype(auto) value() noexcept
    requires(!std::is_void_v<T>)
  {
    return result_.get();
  }

  auto await_in(detail::frame& waiting) && noexcept {
    struct passing_on {
      [[nodiscard]] bool await_ready() const noexcept { return !source.cancelled(); }
      void await_suspend(std::coroutine_handle<> /*waiting*/) const noexcept { job.next_step = detail::step::unwind; }
      T await_resume() const {
        if (source.failed()) std::rethrow_exception(source.failure());
        return source.result_.take();
      }

      outcome& source;
      detail::job_core& job;
    };
    return passing_on{*this, *waiting.job};
  }

 private:
  detail::result_slot<T> result_;
};

namespace detail {

/// Hands control to the job, to take the step `Next`.
template <step Next>
struct [[nodiscard("this does nothing until it is awaited: write co_await before it")]] take_step {
  auto await_in(frame& waiting) const noexcept {
    struct awaiter : std::suspend_always {
      void await_suspend(std::coroutine_handle<> /*waiting*/) const noexcept { job->next_step = Next; }
      job_core* job;
    };
    return awaiter{{}, waiting.job};
  }
};

}  // namespace detail

/// Unwinds as cancellation does, whether or not the job is cancelled. The `co_await` never returns.
inline detail::take_step<detail::step::unwind> end_as_cancelled() noexcept { return {}; }

}  // namespace heddle
