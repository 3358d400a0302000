#pragma once

#include <heddle/clock.hpp>
#include <heddle/task.hpp>

#include <chrono>
#include <cstdint>

namespace heddle {

/// Ticks at whole periods from its creation, however long the work between the ticks takes. One task awaits it at a
/// time.
class ticker {
 public:
  /// The first tick is one period from now. A period of zero or less throws `std::invalid_argument`.
  template <class Rep, class Period>
  explicit ticker(std::chrono::duration<Rep, Period> period) : period_(to_duration(period)) {
    reset();
  }

  /// Waits for the next tick, and gives the number of periods since the last. That is 1 unless the caller fell behind:
  /// missed ticks come as one, at once, and never as a burst. If cancelled, the tick is still to come.
  task<std::int64_t> next();

  /// Starts over: the next tick is one period from now.
  void reset();

  /// When the next tick is due, for `on_deadline` in a `select`. Once that is chosen, await `next` to take the tick.
  [[nodiscard]] time_point due() const noexcept { return due_; }

 private:
  duration period_;
  time_point due_;
};

}  // namespace heddle
