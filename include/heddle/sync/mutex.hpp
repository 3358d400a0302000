#pragma once

#include <heddle/sync/detail/permits.hpp>

#include <cstddef>
#include <limits>
#include <optional>
#include <utility>

namespace heddle {

/// Holds a `mutex` or a `shared_mutex` until it is destroyed. It may be moved, and destroyed on any thread.
class [[nodiscard("the lock ends with its guard: write auto guard = co_await m.lock()")]] lock_guard {
 public:
  /// Holds nothing.
  lock_guard() = default;
  explicit lock_guard(detail::held_permits held) noexcept : held_(std::move(held)) {}

  /// Lets go early. It does nothing if nothing is held.
  void unlock() noexcept { held_.give_back(); }

  /// Whether it holds a lock.
  [[nodiscard]] bool owns_lock() const noexcept { return held_.source() != nullptr; }

 private:
  friend class condition_variable;

  detail::held_permits held_;
};

/// A lock that may be held across a `co_await`. Waiting for it holds no thread.
///
/// It goes to its waiters in the order that they came, on any threads and dispatchers. It is not recursive, and must
/// outlive its guards and the waits on it.
class mutex {
 public:
  using guard = lock_guard;

  ~mutex() { permits_.expect_back(1); }

  /// Waits for the lock and gives a guard. If cancelled, the lock was not taken.
  detail::guard_wait<guard> lock() noexcept { return {permits_, 1}; }

  /// Takes the lock if it is free. Callable from plain code on any thread.
  [[nodiscard]] std::optional<guard> try_lock() noexcept { return detail::try_guard<guard>(permits_, 1); }

 private:
  detail::permits permits_{1, "a mutex"};
};

/// A lock for many readers or one writer, and otherwise as `mutex`.
///
/// A reader waits behind a writer that came before it, so neither kind starves. A task that takes the shared lock twice
/// can therefore deadlock.
class shared_mutex {
 public:
  using guard = lock_guard;

  ~shared_mutex() { permits_.expect_back(all); }

  /// Waits to be the only holder, and gives a guard. If cancelled, the lock was not taken.
  detail::guard_wait<guard> lock() noexcept { return {permits_, all}; }

  /// Waits until no writer holds the lock or is ahead, and gives a guard. If cancelled, the lock was not taken.
  detail::guard_wait<guard> lock_shared() noexcept { return {permits_, 1}; }

  /// Takes the lock as a writer if that needs no wait. Callable from plain code on any thread.
  [[nodiscard]] std::optional<guard> try_lock() noexcept { return detail::try_guard<guard>(permits_, all); }

  /// Takes the lock as a reader if that needs no wait. Callable from plain code on any thread.
  [[nodiscard]] std::optional<guard> try_lock_shared() noexcept { return detail::try_guard<guard>(permits_, 1); }

 private:
  static constexpr std::ptrdiff_t all = std::numeric_limits<std::ptrdiff_t>::max();

  detail::permits permits_{all, "a shared_mutex"};
};

}  // namespace heddle
