#pragma once

#include <heddle/dispatcher.hpp>

#include <algorithm>
#include <atomic>
#include <chrono>

namespace heddle::detail {

/// The signs of life of an event loop. Its thread writes them, with no atomic operation in a step, and any may read.
class loop_pulse {
 public:
  void count_step() noexcept { steps_.store(steps_.load(relaxed) + 1, relaxed); }

  /// The loop has just looked for timers and I/O.
  void next_turn(time_point now) noexcept {
    const duration length = now - turn_began_.load(relaxed);
    busy_time_.store(busy_time_.load(relaxed) + length, relaxed);
    if (length >= longest_.load(relaxed) || now - longest_at_.load(relaxed) > lag_window) {
      longest_.store(length, relaxed);
      longest_at_.store(now, relaxed);
    }
    turn_began_.store(now, relaxed);
  }

  void fall_asleep(time_point now) noexcept {
    next_turn(now);
    turn_began_.store(never, relaxed);
  }

  /// Sequentially consistent, so that a watcher that is about to sleep sees this, or else is seen to be asleep.
  void wake_up(time_point now) noexcept { turn_began_.store(now); }

  [[nodiscard]] bool awake() const noexcept { return turn_began_.load() != never; }
  [[nodiscard]] std::uint64_t steps() const noexcept { return steps_.load(relaxed); }
  [[nodiscard]] time_point turn_began() const noexcept { return turn_began_.load(); }

  [[nodiscard]] dispatcher_statistics read() const noexcept {
    const duration busy_before = busy_time_.load(relaxed);
    const time_point began = turn_began();
    const time_point now = time_point::clock::now();
    const duration turn = began != never ? now - began : duration();
    const duration recent = now - longest_at_.load(relaxed) <= lag_window ? longest_.load(relaxed) : duration();
    return {.threads = running.load(relaxed) ? 1U : 0U,
            .busy_threads = began != never ? 1U : 0U,
            .steps = steps(),
            .busy_time = busy_before,
            .lag = std::max(recent, turn),
            .turn_time = turn};
  }

  std::atomic<bool> running{false};

 private:
  static constexpr auto relaxed = std::memory_order_relaxed;
  static constexpr duration lag_window = std::chrono::seconds(15);

  std::atomic<std::uint64_t> steps_{0};
  std::atomic<time_point> turn_began_{never};
  std::atomic<duration> busy_time_{};
  std::atomic<duration> longest_{};
  std::atomic<time_point> longest_at_{};
};

}  // namespace heddle::detail
