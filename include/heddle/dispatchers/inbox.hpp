#pragma once

#include <heddle/dispatcher.hpp>
#include <heddle/prefetch.hpp>

#include <array>
#include <atomic>
#include <cstddef>
#include <utility>

namespace heddle {

/// Steps that any thread hands to one owner, which takes them in batches and may sleep while there are none.
/// Checked by tests/models/inbox.pml.
class inbox {
 public:
  /// Gives true if the owner was asleep. The caller, and no other, must then wake it. After false, touch nothing of the
  /// owner's: it may have run the step and gone.
  [[nodiscard]] bool push(runnable& step) noexcept {
    node* newest = look();
    do {
      link(step, newest == &asleep_ ? nullptr : newest);
    } while (!newest_.compare_exchange_weak(newest, &step));
    return newest == &asleep_;
  }

  /// As `push`, but only behind a step that has yet to be taken, where nobody needs waking. Says whether it pushed.
  /// If not, the caller must `push` it.
  [[nodiscard]] bool push_behind(runnable& step) noexcept {
    node* newest = look();
    do {
      if (newest == nullptr || newest == &asleep_) return false;
      link(step, newest);
    } while (!newest_.compare_exchange_weak(newest, &step));
    return true;
  }

  /// For the owner, while awake.
  [[nodiscard]] bool empty() const noexcept { return newest_.load() == nullptr; }

  /// For the owner, while awake: moves everything to `out`, oldest first. Gives how many that was.
  std::size_t take(run_queue& out) noexcept {
    if (empty()) return 0;
    run_queue batch;
    std::size_t count = 0;
    for (node* step = newest_.exchange(nullptr, std::memory_order_acquire); step != nullptr; ++count) {
      auto& taken = *static_cast<runnable*>(std::exchange(step, step->next));
      if (const node* ahead = std::exchange(taken.prev, nullptr)) prefetch_for_writing(ahead, 128);
      // More than this would push each other out of the cache.
      if (count < 1024) taken.prefetch();
      batch.push_front(taken);
    }
    out.splice_back(batch);
    return count;
  }

  /// For the owner. Gives false, and stays awake, if there is something to take.
  [[nodiscard]] bool fall_asleep() noexcept { return replace(nullptr, &asleep_); }

  /// For the owner, after `fall_asleep` gave true. Gives true if a `push` did too, so that a wake-up has come or is
  /// owed.
  [[nodiscard]] bool wake_up() noexcept { return !replace(&asleep_, nullptr); }

 private:
  using node = list_node<runnable>;

  node* look() noexcept {
    prefetch_for_writing(&newest_);
    return newest_.load(std::memory_order_relaxed);
  }

  // Following `next` alone, the owner would wait for one cache miss after another. So `prev` names the step that this
  // thread pushed a few before, to be fetched meanwhile. That is only a hint, and is never followed.
  static void link(node& step, node* older) noexcept {
    static constinit thread_local std::array<node*, 8> recent{};
    static constinit thread_local std::size_t pushed = 0;
    if (older == nullptr) pushed = 0;
    node* const earlier = std::exchange(recent[pushed % recent.size()], &step);
    step.prev = pushed++ >= recent.size() ? earlier : nullptr;
    step.next = older;
  }

  bool replace(node* expected, node* desired) noexcept { return newest_.compare_exchange_strong(expected, desired); }

  alignas(64) std::atomic<node*> newest_{nullptr};
  node asleep_;
};

}  // namespace heddle
