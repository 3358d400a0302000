#pragma once

#include <heddle/dispatcher.hpp>

#include <atomic>
#include <condition_variable>
#include <mutex>

namespace heddle::detail {

/// Where a dispatcher looks for I/O and sleeps, one thread at a time. Until someone asks for Asio, it opens no
/// descriptor and makes no system call while the dispatcher is busy. What a handler throws is logged.
class lazy_poller {
 public:
  lazy_poller() = default;
  lazy_poller(const lazy_poller&) = delete;
  lazy_poller& operator=(const lazy_poller&) = delete;
  ~lazy_poller();

  /// From any thread.
  poller& open();
  [[nodiscard]] bool is_open() const noexcept { return reactor_.load() != nullptr; }

  /// Runs the handlers of the I/O that is ready.
  void poll() noexcept {
    if (reactor* opened = reactor_.load(std::memory_order_acquire)) poll(*opened);
  }

  /// Sleeps until `deadline`, `wake`, or I/O, and perhaps less.
  void wait_until(time_point deadline) noexcept;

  /// From any thread. If nobody sleeps, the next sleep ends at once.
  void wake() noexcept;

 private:
  struct reactor;

  static void poll(reactor& opened) noexcept;

  std::atomic<reactor*> reactor_{nullptr};
  alignas(64) std::mutex mutex_;
  std::condition_variable woken_;
  bool wake_pending_ = false;
};

}  // namespace heddle::detail
