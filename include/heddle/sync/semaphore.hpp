#pragma once

#include <heddle/sync/detail/permits.hpp>

#include <cstddef>
#include <optional>
#include <utility>

namespace heddle {

/// A count of permits, which bounds how many tasks do something at once.
///
/// Waiters are served in the order that they came, on any threads and dispatchers, so a small request waits behind a
/// large one. It must outlive its permits and the waits on it. A negative count throws `std::invalid_argument`.
class semaphore {
 public:
  /// Holds permits, and gives them back when it is destroyed. It may be moved, and destroyed on any thread.
  class [[nodiscard("the permit ends with this object: write auto permit = co_await s.acquire()")]] permit {
   public:
    /// Holds nothing.
    permit() = default;
    explicit permit(detail::held_permits held) noexcept : held_(std::move(held)) {}

    /// Gives the permits back early. It does nothing if none is held.
    void release() noexcept { held_.give_back(); }

    /// Uses the permits up: they do not go back.
    void forget() noexcept {
      if (detail::permits* source = held_.forget()) source->use_up(held_.count());
    }

   private:
    detail::held_permits held_;
  };

  /// Starts with `count` permits.
  explicit semaphore(std::ptrdiff_t count) : permits_(checked(count), "a semaphore") {}

  /// Waits for `count` permits, and takes them all at once. If cancelled, none was taken.
  detail::guard_wait<permit> acquire(std::ptrdiff_t count = 1) { return {permits_, checked(count)}; }

  /// Takes `count` permits if that needs no wait. Callable from plain code on any thread.
  [[nodiscard]] std::optional<permit> try_acquire(std::ptrdiff_t count = 1) {
    return detail::try_guard<permit>(permits_, checked(count));
  }

  /// Adds `count` new permits, as a signal or in place of forgotten ones. Callable from plain code on any thread.
  /// Throws `std::overflow_error` if the count cannot hold them.
  void release(std::ptrdiff_t count = 1) { permits_.add(checked(count)); }

  /// How many permits nobody holds.
  [[nodiscard]] std::ptrdiff_t available() const noexcept { return permits_.available(); }

 private:
  static std::ptrdiff_t checked(std::ptrdiff_t count) {
    if (count < 0) throw_negative();
    return count;
  }
  [[noreturn]] static void throw_negative();

  detail::permits permits_;
};

}  // namespace heddle
