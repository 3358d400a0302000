#pragma once

#include <heddle/sync/detail/gate.hpp>

#include <cstddef>

namespace heddle {

/// A count that tasks can wait to reach zero, once. It must outlive the waits on it.
class latch {
 public:
  /// Throws `std::invalid_argument` if `count` is negative.
  explicit latch(std::ptrdiff_t count);

  /// Lowers the count, and at zero wakes every waiter. Callable from plain code on any thread.
  /// Throws `std::invalid_argument`, and does nothing, if `steps` is negative or more than is left.
  void count_down(std::ptrdiff_t steps = 1);

  /// What is left of the count.
  [[nodiscard]] std::ptrdiff_t count() const noexcept { return gate_.count(); }

  /// Waits until the count is zero. Cancelling the wait affects neither the count nor other waiters.
  detail::gate_wait wait() noexcept { return detail::gate_wait(gate_); }

 private:
  detail::gate gate_;
};

}  // namespace heddle
