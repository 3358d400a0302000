#pragma once

#include <heddle/sync/detail/wait_queue.hpp>
#include <heddle/sync/overflow.hpp>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <exception>

namespace heddle::detail {

/// A place for one item, which follows it in memory. A channel's cells form a ring that grows by splicing, so that a
/// buffered item never moves.
struct cell {
  cell* next;
};

/// The part of a channel that does not depend on the type of its items.
///
/// Each end has a lock of its own, so that a sender and a receiver on two threads each keep a bias and share only the
/// counts. With its own lock an end may use the buffer, as long as nobody waits at the other end. All else takes both.
///
/// Who may touch what:
/// - `in`, `receivers`: under `in.lock`. `out`, `senders`: under `out_lock()`. Each `count` may be read under the
/// other.
/// - The rest, and the cells' links: written under both locks, read under either.
class channel_core {
 public:
  struct end {
    biased_mutex lock;
    std::atomic<std::uint64_t> count{0};  ///< Items that have passed here, into or out of the buffer.
    std::uint64_t limit = 0;              ///< `count` may rise to this without a look at the other end.
    cell* last = nullptr;                 ///< The cell before the one that this end uses next.

    [[nodiscard]] std::uint64_t passed() const noexcept { return count.load(std::memory_order_relaxed); }

    /// Once the next cell has been filled or emptied.
    void advance(cell* used, std::uint64_t before) noexcept {
      last = used;
      count.store(before + 1, std::memory_order_release);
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

  channel_core(std::ptrdiff_t most, overflow when_full);
  channel_core(const channel_core&) = delete;
  channel_core& operator=(const channel_core&) = delete;

  [[nodiscard]] biased_mutex& out_lock() const noexcept { return *out_lock_; }

  void lock_second() noexcept {
    if (out_lock_ != &in.lock) out.lock.lock_unbiased(this_thread());
  }
  void unlock_second() noexcept {
    in.limit = in.passed();
    out.limit = out.passed();
    if (out_lock_ != &in.lock) out.lock.unlock_unbiased();
  }

  /// With `in.lock`: whether an item can go straight into the buffer.
  [[nodiscard]] bool can_push() noexcept {
    if (in.passed() != in.limit) [[likely]] {
      return true;
    }
    if (closed || !receivers.empty()) return false;
    in.limit = out.count.load(std::memory_order_acquire) + cells_;
    return in.passed() != in.limit;
  }

  /// With `out_lock()`: whether an item can come straight out of the buffer.
  [[nodiscard]] bool can_pop() noexcept {
    if (out.passed() != out.limit) [[likely]] {
      return true;
    }
    if (!senders.empty()) return false;
    out.limit = in.count.load(std::memory_order_acquire);
    return out.passed() != out.limit;
  }

  /// After `can_push` or `can_pop` gave false: whether taking both locks would be in vain.
  [[nodiscard]] bool send_has_to_wait() const noexcept {
    return receivers.empty() && cells_ == capacity && on_overflow == overflow::wait && !closed;
  }
  [[nodiscard]] bool receive_has_to_wait() const noexcept { return senders.empty() && !closed; }

  /// With both locks.
  [[nodiscard]] std::size_t buffered() const noexcept { return static_cast<std::size_t>(in.passed() - out.passed()); }
  [[nodiscard]] bool needs_cells() const noexcept { return buffered() == cells_; }
  void add_cells(std::size_t cell_size, std::size_t alignment);

  bool close(std::exception_ptr why) noexcept;

  // The members between the two ends keep them on different cache lines.
  end in;
  wait_queue receivers;
  wait_queue senders;
  const std::size_t capacity;
  std::exception_ptr failure;
  std::uint64_t dropped = 0;
  const overflow on_overflow;
  bool closed = false;

 protected:
  ~channel_core() = default;

  /// Waits for a thread that is still leaving an operation, and stops the program if a task still waits.
  void expect_idle() noexcept;
  void free_cells(std::size_t alignment) noexcept;

 private:
  struct chunk;

  chunk* chunks_ = nullptr;
  std::size_t cells_ = 0;

 public:
  end out;

 private:
  biased_mutex* out_lock_;
};

/// A send or a receive, as `select` and the slow path see it.
class channel_wait : public waiter {
 public:
  /// With both locks: finishes if that needs no wait. If it throws, it had no effect.
  virtual bool attempt(wake_list& woken) = 0;

  /// `try_now`, for a clause of a select, which has no job of its own.
  virtual bool poll() = 0;

  /// The queue that this waits in.
  [[nodiscard]] virtual wait_queue& queue() const noexcept = 0;

  void start();
  bool cancel() noexcept final;

  /// As `withdraw`, taking the lock.
  bool leave_queue() noexcept;

  channel_core* channel;
  bool refused = false;        ///< It found the channel closed.
  std::exception_ptr failure;  ///< The channel's if `refused`, and otherwise what moving the item threw.

  void refuse() noexcept {
    refused = true;
    failure = channel->failure;
  }

 protected:
  explicit channel_wait(channel_core& of) noexcept : channel(&of) {}
  channel_wait(const channel_wait&) = default;
  ~channel_wait() = default;

  [[noreturn]] void throw_unsent() const;
};

}  // namespace heddle::detail
