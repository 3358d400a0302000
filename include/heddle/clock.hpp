#pragma once

#include <heddle/detail/compiler.hpp>

#include <chrono>
#include <ratio>
#include <type_traits>

namespace heddle {

/// A span of a dispatcher's time.
using duration = std::chrono::steady_clock::duration;

/// A moment of a dispatcher's time, which is the steady clock unless a test replaces it.
using time_point = std::chrono::steady_clock::time_point;

/// The moment that never comes: the deadline of work that has none.
inline constexpr time_point never = time_point::max();

/// The time on the current task's dispatcher. Outside a task, the steady clock's.
[[nodiscard]] time_point now() noexcept;

/// Converts any duration without overflow: fractions round up, a huge span becomes `duration::max()`, and a negative
/// one becomes zero.
template <class Rep, class Period>
[[nodiscard]] constexpr duration to_duration(std::chrono::duration<Rep, Period> span) noexcept {
  // Half the range, which is over a century, leaves room for the rounding of a double.
  constexpr std::chrono::duration<double> huge = duration::max() / 2;
  const std::chrono::duration<double> seconds = span;
  if (!(seconds.count() > 0)) return duration::zero();
  return seconds >= huge ? duration::max() : std::chrono::ceil<duration>(span);
}

/// `start + span`, or `never` if that would overflow.
[[nodiscard]] constexpr time_point time_after(time_point start, duration span) noexcept {
  return start.time_since_epoch() >= duration::max() - span ? never : start + span;
}

/// Converts a moment of any clock. One of another clock than the steady one is read as a distance from now.
template <class Clock, class Duration>
[[nodiscard]] time_point to_time_point(std::chrono::time_point<Clock, Duration> moment) noexcept {
  const duration since_epoch = to_duration(moment.time_since_epoch());
  if constexpr (std::is_same_v<Clock, time_point::clock>) {
    return time_point(since_epoch);
  } else {
    if (since_epoch == duration::max()) return never;
    const duration left = to_duration(since_epoch - to_duration(Clock::now().time_since_epoch()));
    return time_after(now(), left);
  }
}

}  // namespace heddle
