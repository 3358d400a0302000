#pragma once

#include <heddle/detail/thread_state.hpp>

#include <atomic>
#include <cstdint>
#include <utility>

namespace heddle {

/// Tells the processor that this is one round of a spinning wait.
inline void cpu_relax() noexcept {
#if defined(__x86_64__) || defined(__i386__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("isb");
#endif
}

class biased_mutex;

namespace detail {
[[gnu::cold]] void lock_slowly(biased_mutex& mutex, thread_state& self) noexcept;
HEDDLE_RARELY_CALLED static void lock_rarely(biased_mutex& mutex, thread_state& self) noexcept {
  lock_slowly(mutex, self);
}
}  // namespace detail

/// A one-word lock for a few instructions of bookkeeping, which costs no atomic operation while one thread has it to
/// itself. It is not recursive, spins when contended, and must not be held across a `co_await`.
///
/// A thread that takes it many times in a row earns a bias, and from then on only notes in its own record that it is
/// inside. Another thread takes the bias away and waits for that note to clear. The fence that this handshake needs is
/// paid by the rare side, for both. Checked by tests/models/biased_mutex.pml.
class biased_mutex {
 public:
  static constexpr struct outer_t {
  } outer{};

  /// Holds the mutex for its lifetime, or until `unlock`.
  class [[nodiscard]] guard {
   public:
    explicit guard(biased_mutex& mutex, detail::thread_state& self = detail::this_thread()) noexcept
        : mutex_(&mutex), self_(self) {
      mutex.lock(self);
    }
    /// Leaves the use of the bias, which serves one mutex at a time, to those that are taken inside this one.
    guard(biased_mutex& mutex, detail::thread_state& self, outer_t /*tag*/) noexcept : mutex_(&mutex), self_(self) {
      mutex.lock_unbiased(self);
    }
    guard(guard&& other) noexcept : mutex_(std::exchange(other.mutex_, nullptr)), self_(other.self_) {}
    guard& operator=(guard&&) = delete;
    ~guard() {
      if (mutex_ != nullptr) unlock();
    }

    void unlock() noexcept {
      mutex_->unlock(self_);
      mutex_ = nullptr;
    }

   private:
    biased_mutex* mutex_;
    detail::thread_state& self_;
  };

  biased_mutex() = default;

  /// Gives `self`, the calling thread, the bias of a mutex that no other thread knows of yet.
  void bias_to(detail::thread_state& self) noexcept { word_.store(address_of(self), std::memory_order_relaxed); }

  /// Gives up the calling thread's bias, if it has it, which spares the next thread the cost of taking it away.
  /// The caller must not hold the mutex.
  void share(detail::thread_state& self = detail::this_thread()) noexcept {
    std::uintptr_t biased = address_of(self);
    if (word_.load(std::memory_order_relaxed) == biased) word_.compare_exchange_strong(biased, shared);
  }

  /// Whether `self` has the bias. If so, nobody else is inside, and all that others did inside is visible.
  [[nodiscard]] bool biased_to(detail::thread_state& self) const noexcept {
    return word_.load(std::memory_order_acquire) == address_of(self);
  }

  /// Takes the mutex without using a bias, for code that holds an unknown number of them.
  void lock_unbiased(detail::thread_state& self) noexcept;
  void unlock_unbiased() noexcept {
    const std::uintptr_t word = word_.load(std::memory_order_relaxed);
    word_.store((word & streak) == streak ? word & thread : word & ~locked, std::memory_order_release);
  }

 private:
  // The word is the address of the last holder's record. With no low bit set, that thread has the bias.
  static constexpr std::uintptr_t locked = 1;
  static constexpr std::uintptr_t shared = 2;
  static constexpr std::uintptr_t streak_unit = 4;
  static constexpr std::uintptr_t streak = 0xfc;
  static constexpr std::uintptr_t thread = ~std::uintptr_t{0xff};

  static std::uintptr_t address_of(detail::thread_state& self) noexcept {
    return reinterpret_cast<std::uintptr_t>(&self);
  }

  friend void detail::lock_slowly(biased_mutex& mutex, detail::thread_state& self) noexcept;

  /// Leaves `self.holding` at this mutex if, and only if, the bias was used.
  void lock(detail::thread_state& self) noexcept {
    if (self.holding.load(std::memory_order_relaxed) == nullptr) [[likely]] {
      self.holding.store(this, std::memory_order_release);
      // Only the compiler is held to this order here. A thread that revokes the bias fences the processor for us.
      std::atomic_signal_fence(std::memory_order_seq_cst);
      if (word_.load(std::memory_order_relaxed) == self.key.load(std::memory_order_relaxed)) [[likely]] {
        std::atomic_signal_fence(std::memory_order_seq_cst);
        return;
      }
    }
    detail::lock_rarely(*this, self);
  }

  void unlock(detail::thread_state& self) noexcept {
    if (self.holding.load(std::memory_order_relaxed) == this) [[likely]] {
      self.holding.store(nullptr, std::memory_order_release);
    } else {
      unlock_unbiased();
    }
  }

  std::atomic<std::uintptr_t> word_{shared};
};

}  // namespace heddle
