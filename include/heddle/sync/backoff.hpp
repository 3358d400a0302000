#pragma once

#include <heddle/clock.hpp>

#include <chrono>
#include <cstddef>

namespace heddle {

/// How often to try, and how long to wait in between: `heddle::backoff{.attempts = 3, .initial = 50ms}`.
struct backoff {
  /// Tries in all, counting the first. It may be `unlimited`.
  std::ptrdiff_t attempts = 5;
  /// The wait after the first failure.
  duration initial = std::chrono::milliseconds(100);
  /// Each wait is this many times the one before.
  double factor = 2;
  /// The waits stop growing here, or at `initial` if that is longer.
  duration longest = std::chrono::seconds(30);
  /// Each wait is shortened by a random part of up to this fraction, so that clients that failed together do not come
  /// back together. Zero gives exact waits.
  double jitter = 0.5;

  /// Throws `std::invalid_argument`, naming the field, if one is out of range.
  void validate() const;

  /// Whether there is another try after this many failures.
  [[nodiscard]] bool allows_retry(std::ptrdiff_t failures) const noexcept { return failures < attempts; }

  /// The wait after this many failures, counting from 1, with fresh jitter.
  [[nodiscard]] duration delay(std::ptrdiff_t failures) const noexcept;
};

}  // namespace heddle
