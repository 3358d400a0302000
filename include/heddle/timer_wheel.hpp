#pragma once

#include <heddle/dispatcher.hpp>

#include <array>
#include <cstdint>

namespace heddle {

/// The timers of one dispatcher, added and removed in constant time. It is not thread-safe, and reads no clock.
///
/// Deadlines round up to a whole millisecond, and those that are then equal come due in the order added.
class timer_wheel {
 public:
  void add(timer& alarm) noexcept;

  /// Takes a timer out of the wheel, or out of the list that `collect` put it on. Says whether it was in either.
  static bool remove(timer& alarm) noexcept {
    if (!alarm.linked()) return false;
    alarm.unlink();
    return true;
  }

  /// When `collect` should next be called: no later than the earliest deadline, and `never` only if there is none.
  [[nodiscard]] time_point next_due() noexcept;

  /// Moves the timers that are due at `now` to the back of `due`, earliest first.
  void collect(time_point now, intrusive_list<timer>& due) noexcept;

 private:
  static constexpr unsigned slot_bits = 6;

  // A timer sits at the level of the highest group of bits in which its tick differs from the wheel's. So all timers of
  // one tick always share a slot, which keeps their order.
  struct level {
    std::uint64_t occupied = 0;  // May still mark a slot that `remove` has emptied.
    std::array<intrusive_list<timer>, 1U << slot_bits> slots;
  };

  struct slot_ref {
    intrusive_list<timer>* timers;
    std::uint64_t tick;
  };

  slot_ref earliest() noexcept;

  std::uint64_t tick_ = 0;
  intrusive_list<timer> overdue_;
  std::array<level, 8> levels_;
};

}  // namespace heddle
