#pragma once

#include <heddle/sync/detail/gate.hpp>

namespace heddle {

/// A flag that tasks can wait for. Plain code on any thread may set and reset it. It must outlive the waits on it.
class event {
 public:
  /// Sets the flag and wakes every waiter. It stays set until `reset`.
  void set() noexcept { gate_.count_down(1); }

  /// Clears the flag. Waiters that `set` has already woken still go on.
  void reset() noexcept { gate_.reset(1); }

  /// Whether the flag is set.
  [[nodiscard]] bool is_set() const noexcept { return gate_.count() == 0; }

  /// Waits until the flag is set. Cancelling the wait affects no other waiter.
  detail::gate_wait wait() noexcept { return detail::gate_wait(gate_); }

 private:
  detail::gate gate_{1, "an event"};
};

}  // namespace heddle
