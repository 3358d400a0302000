#pragma once

#include <heddle/suspension.hpp>

#include <concepts>
#include <coroutine>
#include <new>
#include <type_traits>
#include <utility>

namespace heddle {

/// Takes a mutex for the running task, without looking up the thread.
class lock_taker {
 public:
  explicit lock_taker(detail::thread_state& self) noexcept : self_(&self) {}
  biased_mutex::guard operator()(biased_mutex& mutex) const noexcept { return biased_mutex::guard(mutex, *self_); }

 private:
  detail::thread_state* self_;
};

/// An awaitable for a hot operation that seldom waits, and so builds its `suspension` only when it has to.
///
/// `try_at_once(hold, early)` finishes it if it can, and says so in `early`, an `early_result`: a `bool`, or a
/// `std::optional` whose value is then the result. Otherwise, or if it is skipped, the task awaits a `wait` made from
/// the operation, and without `try_now`.
template <class A>
concept quick_operation =
    std::derived_from<typename A::wait, suspension> && std::constructible_from<typename A::wait, A> &&
    requires(A& operation, lock_taker hold, typename A::early_result& early) { operation.try_at_once(hold, early); };

namespace detail {

template <class Operation>
class quick_awaiter {
  using wait = typename Operation::wait;
  using early_result = typename Operation::early_result;

 public:
  // This keeps no reference to the operation, which can so stay in registers.
  [[gnu::always_inline]] quick_awaiter(frame& waiting, Operation& operation) {
    job_core& job = *waiting.job;
    if (job.may_proceed()) [[likely]] {
      operation.try_at_once(lock_taker(*job.thread), early_);
    }
    if (early_) [[likely]] {
      return;
    }
    ::new (static_cast<void*>(&rest_))
        suspension_awaiter<wait>(waiting, [&]() __attribute__((always_inline)) { return wait(std::move(operation)); });
  }
  quick_awaiter(const quick_awaiter&) = delete;
  quick_awaiter& operator=(const quick_awaiter&) = delete;
  [[gnu::always_inline]] ~quick_awaiter() {
    if (!early_) rest_.~suspension_awaiter();
  }

  [[nodiscard]] bool await_ready() const noexcept { return static_cast<bool>(early_); }
  bool await_suspend(std::coroutine_handle<> waiting) { return rest_.await_suspend(waiting); }
  [[gnu::always_inline]] auto await_resume() {
    if (!early_) return rest_.await_resume();
    if constexpr (!std::is_same_v<early_result, bool>) return early_result(std::in_place, std::move(*early_));
  }

 private:
  early_result early_{};
  union {
    suspension_awaiter<wait> rest_;  // Only if `early_` is false.
  };
};

}  // namespace detail
}  // namespace heddle
