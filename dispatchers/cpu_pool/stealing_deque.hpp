#pragma once

#include <heddle/dispatcher.hpp>

#include <array>
#include <atomic>
#include <cstdint>

namespace heddle::detail {

/// A worker's own queue: a ring that its owner fills at the back, and that anyone takes from at the front.
///
/// A taker reads its slots first and then claims them by moving `front_`. If the owner has reused a slot meanwhile,
/// `front_` has moved, and the claim fails. Checked by tests/models/stealing_deque.pml.
class stealing_deque {
 public:
  static constexpr std::uint32_t capacity = 256;

  /// Exact for the owner, but for what is being stolen. Anyone else should only compare it with zero.
  [[nodiscard]] std::uint32_t size() const noexcept {
    const std::uint32_t front = front_.load();
    return back_.load() - front;
  }

  /// For the owner. Gives false if the ring is full.
  [[nodiscard]] bool push(runnable& step) noexcept {
    const std::uint32_t back = back_.load(std::memory_order_relaxed);
    // Acquire pairs with a taker's claim: it has read the slot that is reused here.
    if (back - front_.load(std::memory_order_acquire) == capacity) return false;
    slot(back).store(&step, std::memory_order_relaxed);
    back_.store(back + 1, std::memory_order_release);
    return true;
  }

  /// For the owner. Takes the oldest, or gives null.
  [[nodiscard]] runnable* pop() noexcept {
    std::uint32_t front = front_.load(std::memory_order_relaxed);
    while (front != back_.load(std::memory_order_relaxed)) {
      runnable* step = slot(front).load(std::memory_order_relaxed);
      if (front_.compare_exchange_weak(front, front + 1)) return step;
    }
    return nullptr;
  }

  /// For the owner, while this is empty: moves the older half of `victim` here. Says whether there was any.
  [[nodiscard]] bool steal_from(stealing_deque& victim) noexcept {
    const std::uint32_t back = back_.load(std::memory_order_relaxed);
    for (;;) {
      std::uint32_t front = victim.front_.load(std::memory_order_acquire);
      const std::uint32_t size = victim.back_.load(std::memory_order_acquire) - front;
      if (size == 0) return false;
      if (size > capacity) continue;  // `front` was stale by the time `back_` was read.
      const std::uint32_t count = size - size / 2;
      for (std::uint32_t i = 0; i != count; ++i) {
        slot(back + i).store(victim.slot(front + i).load(std::memory_order_relaxed), std::memory_order_relaxed);
      }
      if (victim.front_.compare_exchange_weak(front, front + count)) {
        back_.store(back + count, std::memory_order_release);
        return true;
      }
    }
  }

 private:
  std::atomic<runnable*>& slot(std::uint32_t position) noexcept { return slots_[position % capacity]; }

  alignas(64) std::atomic<std::uint32_t> front_{0};
  std::atomic<std::uint32_t> back_{0};
  std::array<std::atomic<runnable*>, capacity> slots_{};
};

}  // namespace heddle::detail
