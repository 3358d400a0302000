#pragma once

#include <heddle/sync/detail/wait_queue.hpp>
#include <heddle/sync/mutex.hpp>
#include <heddle/task.hpp>

#include <concepts>
#include <cstdint>

namespace heddle {

/// Lets tasks wait, under a `mutex` or `shared_mutex`, for a change in what that guards.
/// Waiters are woken in the order that they came, on any threads and dispatchers. It must outlive the waits on it.
class condition_variable {
 public:
  condition_variable() = default;
  condition_variable(const condition_variable&) = delete;
  condition_variable& operator=(const condition_variable&) = delete;
  ~condition_variable();

  /// Lets go of `guard`'s lock, waits for a notification, and takes the lock back. It may wake with nothing changed.
  ///
  /// If cancelled, it still takes the lock back first, so destructors run under it, and it passes a notification that
  /// it had taken on to the next waiter. Throws `std::logic_error` if `guard` holds no lock.
  task<> wait(lock_guard& guard);

  /// Waits as above until `ready()`, which is called under the lock, gives true.
  template <std::predicate Ready>
  task<> wait(lock_guard& guard, Ready ready) {
    co_await check(guard);
    while (!ready()) co_await wait(guard);
  }

  /// Wakes the longest waiter, if there is one. Callable from plain code on any thread, with or without the lock.
  void notify_one() noexcept;

  /// Wakes every waiter, likewise.
  void notify_all() noexcept;

 private:
  class notification;

  /// Refuses a guard that holds nothing, and stops a cancelled job.
  task<> check(lock_guard& guard);

  biased_mutex lock_;
  detail::wait_queue waiters_;
  std::uint64_t notifications_ = 0;
};

}  // namespace heddle
