#pragma once

#include <heddle/dispatcher.hpp>

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>

namespace heddle {

/// Where an event loop looks for I/O and sleeps. Until someone asks for Asio, it opens no descriptor and makes no
/// system call while the loop is busy.
class loop_poller {
 public:
  loop_poller();
  loop_poller(const loop_poller&) = delete;
  loop_poller& operator=(const loop_poller&) = delete;
  /// Waits for the wake-ups that are still under way.
  ~loop_poller();

  /// From any thread.
  poller& open();

  /// Runs the handlers of the I/O that is ready.
  void poll() {
    if (reactor* opened = reactor_.load(std::memory_order_acquire)) poll(*opened);
  }

  /// Sleeps until `deadline`, `wake`, or I/O, and perhaps less.
  void wait_until(time_point deadline);

  /// From any thread. The loop calls `expect_wake` once for each.
  void wake() noexcept;
  void expect_wake() noexcept { ++expected_wakes_; }

 private:
  struct reactor;

  static void poll(reactor& opened);

  std::atomic<reactor*> reactor_{nullptr};
  std::uint64_t expected_wakes_ = 0;
  std::atomic<std::uint64_t> finished_wakes_{0};
  std::mutex mutex_;
  std::condition_variable woken_;
  bool wake_pending_ = false;
};

}  // namespace heddle
