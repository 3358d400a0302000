#pragma once

#include <heddle/dispatchers/event_loop.hpp>
#include <heddle/dispatchers/testing_simulation.hpp>
#include <heddle/timer_wheel.hpp>

#include "injection.hpp"
#include "shuffled_queue.hpp"

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>

namespace heddle::testing {

/// Runs the steps of all simulated dispatchers, and keeps their clock.
///
/// A real event loop does the running, so phases, sockets and posts from other threads are the real ones. Without a
/// seed or an injection, steps and timers go straight to it. With one, they wait here, and a pump on the loop takes one
/// at a time.
class scheduler final : private loop_clock, private job_listener {
 public:
  enum class verdict : std::uint8_t { none, reached, stuck, endless };

  /// Both arguments must outlive it. `plan` may be null.
  scheduler(const options& given, injection* plan);
  scheduler(const scheduler&) = delete;
  scheduler& operator=(const scheduler&) = delete;
  ~scheduler();

  /// Whether every operation is a scheduling point.
  [[nodiscard]] bool pumps() const noexcept { return options_.seed != 0 || plan_ != nullptr; }

  [[nodiscard]] bool runs_here() const noexcept { return event_loop::current() == &loop_; }

  /// A single thread promises the order of launches, and of timers. For that it passes a `last_in_order` of its own.
  void post(runnable& step, std::uint64_t* last_in_order) noexcept;
  void start_timer(timer& alarm);
  void at_suspension_point() noexcept;
  void wait_for_idle(idle_wait& waiter) noexcept { idle_waiters_.push_back(waiter); }
  [[nodiscard]] time_point now() const noexcept override { return now_; }
  [[nodiscard]] poller* io_poller() { return loop_.io_poller(); }
  [[nodiscard]] time_hold hold_time();
  [[nodiscard]] std::size_t total_steps() const noexcept { return steps_; }

  [[nodiscard]] verdict run_until(const job& awaited);
  [[nodiscard]] verdict run_until(time_point limit);

 private:
  /// A step that calls one of the scheduler's members.
  template <void (scheduler::*Action)() noexcept>
  struct own_step final : runnable {
    explicit own_step(scheduler& owner) noexcept : self(owner) {}
    void run() noexcept override { (self.*Action)(); }
    scheduler& self;
  };

  bool idle_until(time_point deadline) noexcept override;
  void job_ended() noexcept override { loop_.post(arrival_); }

  void pump() noexcept;
  void fire_timer() noexcept;
  void arrive() noexcept { decide(verdict::reached); }
  void move_clock(time_point moment) noexcept;
  void count_step() noexcept;
  bool wait_for_threads(duration at_most) noexcept;
  void decide(verdict found) noexcept;
  verdict drive(time_point limit);

  const options& options_;
  injection* const plan_;
  std::atomic<time_point> now_{};
  const std::shared_ptr<std::atomic<int>> holds_;  // Shared, as a thread may let go after the test has ended.
  std::atomic<bool> holds_taken_ = false;
  event_loop loop_;

  std::mutex mutex_;  // Guards the three below.
  shuffled_queue ready_;
  bool pump_posted_ = false;
  const runnable* running_ = nullptr;

  timer_wheel timers_;
  intrusive_list<timer> due_;
  bool firing_posted_ = false;
  intrusive_list<idle_wait> idle_waiters_;

  time_point limit_ = never;
  time_point idle_since_ = never;  // In real time.
  std::size_t steps_ = 0;
  std::size_t last_step_ = 0;
  verdict verdict_ = verdict::none;

  own_step<&scheduler::pump> pump_{*this};
  own_step<&scheduler::fire_timer> firing_{*this};
  own_step<&scheduler::arrive> arrival_{*this};
};

}  // namespace heddle::testing
