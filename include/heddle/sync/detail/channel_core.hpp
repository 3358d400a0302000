#pragma once

#include <heddle/sync/detail/wait_queue.hpp>
#include <heddle/sync/overflow.hpp>

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <optional>
#include <utility>

namespace heddle::detail {

/// Room for a fixed number of items, which follow it in memory. A channel's chunks form a ring that grows by splicing,
/// so that a buffered item never moves.
struct chunk {
  chunk* next;
};

/// How a try at sending or receiving came out.
enum class transfer : std::uint8_t { done, blocked, closed };

/// The part of a channel that does not depend on the type of its items.
///
/// Each end has a lock of its own, so that a sender and a receiver on two threads each keep a bias and share only the
/// counts. With its own lock an end may use the buffer, as long as nobody waits at the other end. All else takes both.
///
/// Who may touch what:
/// - `in`, `receivers`: under `in.lock`. `out`, `senders`: under `out_lock()`. Each `count` may be read under the
///   other.
/// - The rest, and the chunks' links: written under both locks, read under either. `failure` is fixed once it is
///   closed.
class channel_core {
 public:
  struct end {
    biased_mutex lock;
    std::atomic<std::uint64_t> count{0};  ///< Items that have passed here, into or out of the buffer.
    std::uint64_t limit = 0;              ///< `count` may rise to this within `at`, without a look at the other end.
    chunk* at = nullptr;
    std::uint64_t at_start = 0;                ///< The count at the first place of `at`.
    std::uint64_t at_end = 0;                  ///< And beyond its last.
    std::atomic<const void*> thread{nullptr};  ///< A hint: who last used this end.
    std::atomic<int> patience{0};              ///< A hint: how well it has paid to let a batch gather.

    [[nodiscard]] std::uint64_t passed() const noexcept { return count.load(std::memory_order_relaxed); }
    [[nodiscard]] bool within_limit() const noexcept { return passed() != limit; }

    /// Moves on to the next chunk, which has `places`, if this one is used up.
    void step(std::size_t places) noexcept {
      if (passed() != at_end) return;
      at = at->next;
      at_start = std::exchange(at_end, at_end + places);
    }
  };

  /// Makes `in.lock`, which the caller holds, into both locks.
  class both_ends {
   public:
    explicit both_ends(channel_core& channel) noexcept : channel_(channel) { channel.lock_second(); }
    both_ends(const both_ends&) = delete;
    both_ends& operator=(const both_ends&) = delete;
    ~both_ends() { channel_.unlock_second(); }

   private:
    channel_core& channel_;
  };

  channel_core(std::ptrdiff_t most, overflow when_full, std::size_t item_size);
  channel_core(const channel_core&) = delete;
  channel_core& operator=(const channel_core&) = delete;

  [[nodiscard]] biased_mutex& out_lock() const noexcept { return *out_lock_; }

  [[nodiscard]] bool has_two_locks() const noexcept { return out_lock_ != &in.lock; }

  /// With no lock held, before a task looks past the limit of `own`. Each look takes a cache line from the other end,
  /// so an end that keeps up with another thread, item by item, slows both. It does better to fall a little behind.
  void let_batch_gather(end& own) noexcept;

  void lock_second() noexcept {
    if (has_two_locks()) out.lock.lock_unbiased(this_thread());
  }
  void unlock_second() noexcept {
    in.limit = closed || !receivers.empty() ? in.passed() : std::min(in.at_end, out.passed() + capacity);
    out.limit = !senders.empty() ? out.passed() : std::min(out.at_end, in.passed());
    if (has_two_locks()) out.lock.unlock_unbiased();
  }

  /// With `in.lock`, at its limit: raises that if an item can go straight into the buffer.
  [[nodiscard]] bool raise_in_limit() noexcept {
    if (closed || !receivers.empty()) return false;
    const std::uint64_t taken = out.count.load(std::memory_order_acquire);
    if (in.passed() - taken == capacity || needs_chunk(taken)) return false;
    in.step(chunk_places);
    in.limit = std::min(in.at_end, taken + capacity);
    return true;
  }

  /// With `out_lock()`, at its limit: raises that if an item can come straight out of the buffer.
  [[nodiscard]] bool raise_out_limit() noexcept {
    if (!senders.empty()) return false;
    const std::uint64_t given = in.count.load(std::memory_order_acquire);
    if (out.passed() == given) return false;
    out.step(chunk_places);
    out.limit = std::min(out.at_end, given);
    return true;
  }

  /// With the buffer full, or empty: whether taking both locks would be in vain.
  [[nodiscard]] bool send_has_to_wait() const noexcept {
    return receivers.empty() && places_ >= capacity && on_overflow == overflow::wait && !closed;
  }
  [[nodiscard]] bool receive_has_to_wait() const noexcept { return senders.empty() && !closed; }

  /// With both locks.
  [[nodiscard]] std::size_t buffered() const noexcept { return static_cast<std::size_t>(in.passed() - out.passed()); }

  /// With `in.lock`, once `taken` items have left: whether the ring must grow for one more. Until it is at its full
  /// size, the two ends never share a chunk on different laps, which leaves a seam to splice at.
  [[nodiscard]] bool needs_chunk(std::uint64_t taken) const noexcept {
    return places_ < capacity && in.passed() == in.at_end && in.at_end + chunk_places - taken > places_;
  }

  /// With both locks. `header` is the offset of a chunk's items, and its alignment.
  void add_chunk(std::size_t item_size, std::size_t header);

  bool close(std::exception_ptr why) noexcept;

  // The members between the two ends keep them on different cache lines.
  end in;
  wait_queue receivers;
  wait_queue senders;
  const std::size_t capacity;
  const std::size_t chunk_places;
  std::exception_ptr failure;
  std::uint64_t dropped = 0;
  const overflow on_overflow;
  bool closed = false;
  end out;

 protected:
  ~channel_core() = default;

  /// Waits for a thread that is still leaving an operation, and stops the program if a task still waits.
  void expect_idle() noexcept;

  /// With `in.lock`: takes free places back from the cache of a receiver on another thread, all at once. Item by item,
  /// each line would stall the sender in turn.
  void claim_cache_lines(void* places, std::size_t bytes) const noexcept;

  void free_chunks(std::size_t header) noexcept;

 private:
  biased_mutex* out_lock_;
  std::size_t places_ = 0;
};

/// A send or a receive, as `select` and the slow path see it.
class channel_wait : public waiter {
 public:
  /// With both locks: finishes if that needs no wait. If it throws, it had no effect.
  virtual bool attempt(wake_list& woken) = 0;

  /// From no lock: finishes if that needs no wait. It needs no job, which a clause of a select does not have.
  virtual bool poll() = 0;

  /// The queue that this waits in.
  [[nodiscard]] virtual wait_queue& queue() const noexcept = 0;

  bool cancel() noexcept final;

  /// As `withdraw`, taking the lock.
  bool leave_queue() noexcept;

  /// Why no item passed.
  struct mishap {
    bool closed;
    std::exception_ptr failure;  ///< The closed channel's, or else what moving the item threw.
  };

  void refuse() noexcept { problem = mishap{true, channel->failure}; }

  channel_core* channel;
  std::optional<mishap> problem;

 protected:
  explicit channel_wait(channel_core& of) noexcept : channel(&of) {}
  channel_wait(const channel_wait&) = default;
  ~channel_wait() = default;

  /// Says whether the operation is over.
  bool conclude(transfer tried) noexcept {
    if (tried == transfer::closed) [[unlikely]] {
      refuse();
    }
    return tried != transfer::blocked;
  }

  /// `start`. It takes the derived type to spare two virtual calls.
  template <class Derived>
  [[gnu::always_inline]] void finish_or_join_queue(Derived& self, channel_core::end& own) {
    channel_core& of = *channel;
    if (of.has_two_locks() && poll_own_end(own)) return complete_in_start();
    {
      wake_list woken;
      const auto held = hold(of.in.lock);
      const channel_core::both_ends also(of);
      if (!self.attempt(woken)) return self.queue().push(self);
    }
    complete_in_start();
  }

  /// Tries to finish without taking the other end's lock, and so its bias.
  bool poll_own_end(channel_core::end& own);

  [[noreturn]] void throw_unsent() const;
};

}  // namespace heddle::detail
