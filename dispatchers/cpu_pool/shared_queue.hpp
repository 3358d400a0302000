#pragma once

#include <heddle/dispatchers/inbox.hpp>

#include "stealing_deque.hpp"

#include <atomic>
#include <mutex>

namespace heddle::detail {

/// Steps that belong to no worker yet: those from other threads, and those that a worker's ring had no room for.
/// They arrive one by one without a lock, and leave in batches, oldest first.
class shared_queue {
 public:
  [[nodiscard]] bool empty() const noexcept { return arrivals.empty() && !has_backlog(); }

  /// Whether steps are left over from a batch that was too big for one ring.
  [[nodiscard]] bool has_backlog() const noexcept { return has_backlog_.load(); }

  /// Moves steps to `ring` while it has room, and gives how many it moved.
  std::size_t move_to(stealing_deque& ring) noexcept {
    if (empty()) return 0;
    const std::lock_guard held(mutex_);
    if (backlog_.empty()) arrivals.take(backlog_);
    std::size_t moved = 0;
    for (; runnable* step = backlog_.pop(); ++moved) {
      if (ring.push(*step)) continue;
      backlog_.push_front(*step);
      break;
    }
    if (has_backlog_.load(std::memory_order_relaxed) == backlog_.empty()) has_backlog_ = !backlog_.empty();
    return moved;
  }

  inbox arrivals;

 private:
  alignas(64) std::atomic<bool> has_backlog_{false};
  alignas(64) std::mutex mutex_;
  run_queue backlog_;
};

}  // namespace heddle::detail
