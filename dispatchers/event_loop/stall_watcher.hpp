#pragma once

#include <heddle/job_tree.hpp>
#include <heddle/step_observer.hpp>

#include "../idle/lazy_poller.hpp"
#include "loop_pulse.hpp"

#include <condition_variable>
#include <mutex>
#include <thread>
#include <vector>

namespace heddle::detail {

class watched_loop;

/// The thread of a `stall_watch`, which samples its loops' step counts while any of them is awake.
class stall_watcher {
 public:
  stall_watcher(job root, duration limit) noexcept : threshold(limit), root_(std::move(root)) {}
  stall_watcher(const stall_watcher&) = delete;
  stall_watcher& operator=(const stall_watcher&) = delete;
  ~stall_watcher();

  /// Starts the thread if need be, and gives false if the system refuses.
  bool add(watched_loop& watched) noexcept;
  void remove(watched_loop& watched) noexcept;

  [[nodiscard]] bool has_thread() const noexcept { return has_thread_.load(std::memory_order_relaxed); }

  /// Called after `loop_pulse::wake_up`.
  void loop_woke() noexcept {
    if (parked_.load()) unpark();
  }

  const duration threshold;

 private:
  void work();
  void sample(watched_loop& watched, duration passed) const;
  void unpark() noexcept;

  const job root_;
  std::atomic<bool> has_thread_{false};
  std::atomic<bool> parked_{false};

  std::mutex mutex_;
  std::condition_variable roused_;
  std::vector<watched_loop*> loops_;
  bool stopping_ = false;
  std::thread thread_;
};

/// One `run` of a loop under a watch. It times the loop's steps itself until it is worth having a thread do that.
class watched_loop final : private step_observer {
 public:
  watched_loop(stall_watcher& watcher, const dispatcher& watched, const loop_pulse& signs, const lazy_poller& io);
  watched_loop(const watched_loop&) = delete;
  watched_loop& operator=(const watched_loop&) = delete;
  ~watched_loop();

  /// Called as the loop wakes. Until the watcher has taken over, it need not hear of that.
  void woke() noexcept {
    if (handed_over_) watcher_.loop_woke();
  }

  const dispatcher& host;
  const loop_pulse& pulse;

  // The watcher's own: what it last saw, and for how long it has seen no change.
  std::uint64_t steps_seen = 0;
  time_point turn_seen = never;
  duration unchanged_for{};

 private:
  struct timed_step {
    time_point began;
    job_info who;
  };

  void step_began(const step_info& step) noexcept override;
  void step_ended(const step_info& step) noexcept override;
  void hand_over() noexcept;

  stall_watcher& watcher_;
  const lazy_poller& io_;
  std::vector<timed_step> open_steps_;  // The innermost last.
  unsigned steps_left_ = 1000;
  bool handed_over_ = false;
};

}  // namespace heddle::detail
