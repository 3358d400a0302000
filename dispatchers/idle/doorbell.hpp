#pragma once

#include <heddle/clock.hpp>

#include <condition_variable>
#include <memory>
#include <mutex>
#include <utility>

namespace heddle::detail {

/// What a thread dozes on. It gets up by itself after a moment, so ringing only hastens it, and may be put off.
class doorbell {
 public:
  /// Holds back the rings of the thread that makes it, so that one does for a whole batch of posts.
  class batch {
   public:
    batch() noexcept : outer_(std::exchange(open, this)) {}
    batch(const batch&) = delete;
    batch& operator=(const batch&) = delete;
    ~batch() {
      open = outer_;
      if (owed_) owed_->ring();
    }

   private:
    friend doorbell;

    batch* outer_;
    std::shared_ptr<doorbell> owed_;  // Shared, since the bell's owner may be gone by the end of the batch.
  };

  /// Rings now, or as the calling thread's batch ends.
  static void ring_soon(const std::shared_ptr<doorbell>& bell) noexcept {
    if (open != nullptr && !open->owed_) open->owed_ = bell;
    if (open == nullptr || open->owed_ != bell) bell->ring();
  }

  /// Says whether it was rung.
  bool doze(duration most) noexcept {
    std::unique_lock held(mutex_);
    return changed_.wait_for(held, most, [this] { return std::exchange(rung_, false); });
  }

 private:
  static inline constinit thread_local batch* open = nullptr;

  void ring() noexcept {
    {
      const std::lock_guard held(mutex_);
      rung_ = true;
    }
    changed_.notify_one();
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  bool rung_ = false;
};

}  // namespace heddle::detail
