#pragma once

#include <atomic>
#include <cstdint>

namespace heddle::detail {

/// Counts a pool's searching and idle workers, and so decides who wakes whom. The others are busy.
///
/// It keeps one promise: while work waits and a worker is idle, some worker is searching.
/// - Whoever adds work calls `needs_searcher` afterwards, and if so, `recruit`s an idle worker.
/// - A searcher that finds work calls `stop_searching`. The last one answers for whatever work is left.
/// - A searcher that gives up calls `become_idle`, and then looks everywhere once more before it sleeps.
///
/// Each side writes before it reads what the other writes, so at least one of them sees the other.
/// Checked by tests/models/parking.pml.
class parking {
 public:
  /// Workers that have yet to start count as idle.
  explicit parking(std::uint32_t workers) noexcept : counts_(workers * one_idle) {}

  /// For one who has added work with a sequentially consistent write, or has called `fence` since.
  [[nodiscard]] bool needs_searcher() const noexcept { return unattended(counts_.load()); }

  /// Orders the caller's earlier writes before its next look at the counts.
  static void fence() noexcept {
#if defined(__SANITIZE_THREAD__)
    // GCC's race detector takes no fences. On its own it is a full barrier.
    static std::atomic<int> barrier;
    barrier.exchange(0);
#else
    std::atomic_thread_fence(std::memory_order_seq_cst);
#endif
  }

  /// Counts an idle worker as searching, if one is still needed. The caller must then wake one.
  [[nodiscard]] bool recruit() noexcept {
    std::uint64_t counts = counts_.load();
    while (unattended(counts)) {
      if (counts_.compare_exchange_weak(counts, counts - one_idle + one_searching)) return true;
    }
    return false;
  }

  void start_searching() noexcept { counts_.fetch_add(one_searching); }

  /// Gives true if that leaves idle workers and no searcher.
  [[nodiscard]] bool stop_searching() noexcept { return unattended(counts_.fetch_sub(one_searching) - one_searching); }

  void become_idle() noexcept { counts_.fetch_add(one_idle - one_searching); }

  /// For an idle worker that goes back to searching unasked.
  void recruit_self() noexcept { counts_.fetch_sub(one_idle - one_searching); }

  [[nodiscard]] std::uint32_t searching() const noexcept {
    return static_cast<std::uint32_t>(counts_.load(std::memory_order_relaxed));
  }
  [[nodiscard]] std::uint32_t idle() const noexcept { return static_cast<std::uint32_t>(counts_.load() / one_idle); }

 private:
  static constexpr std::uint64_t one_searching = 1;
  static constexpr std::uint64_t one_idle = std::uint64_t{1} << 32U;

  static bool unattended(std::uint64_t counts) noexcept { return counts != 0 && counts % one_idle == 0; }

  alignas(64) std::atomic<std::uint64_t> counts_;
};

}  // namespace heddle::detail
