#include <heddle/biased_mutex.hpp>

#include "platform.hpp"

#include <algorithm>
#include <thread>

namespace heddle {

using detail::thread_state;

namespace {

// Fencing another thread takes microseconds. So it then fences for itself, which makes further revocations cheap, until
// it has taken this many locks in peace.
constexpr unsigned locks_until_unfenced = 2048;

/// Looks ever less often. Each look takes the cache line from the holder, who left alone gets much done in a row.
class spin_wait {
 public:
  void wait() noexcept {
    if (rounds_ > 128) return std::this_thread::yield();
    for (unsigned round = 0; round < rounds_; ++round) cpu_relax();
    rounds_ *= 2;
  }

 private:
  unsigned rounds_ = 8;
};

/// `mutex` no longer names `owner`. Returns once `owner` is outside it, and sure to see that.
void revoke(thread_state& owner, const void* mutex) noexcept {
  for (spin_wait pause; owner.visitor.exchange(true, std::memory_order_acquire);) pause.wait();
  owner.visited = true;
  if (owner.key.load(std::memory_order_relaxed) != thread_state::fenced) {
    owner.key.store(thread_state::fenced);
    detail::fence_all_threads();
  }
  owner.visitor.store(false, std::memory_order_release);
  for (spin_wait pause; owner.holding.load() == mutex;) pause.wait();
}

void consider_unfencing(thread_state& self) noexcept {
  if (++self.fenced_locks % locks_until_unfenced != 0 || !detail::can_fence_all_threads()) return;
  // Taking `visitor` shows this thread every revocation that relied on its fence.
  if (self.visitor.exchange(true, std::memory_order_acquire)) return;
  if (!self.visited) self.key.store(reinterpret_cast<std::uintptr_t>(&self), std::memory_order_relaxed);
  self.visited = false;
  self.visitor.store(false, std::memory_order_release);
}

}  // namespace

void detail::lock_slowly(biased_mutex& mutex, thread_state& self) noexcept {
  if (self.holding.load(std::memory_order_relaxed) == &mutex) {
    if (mutex.word_.load(std::memory_order_relaxed) == biased_mutex::address_of(self)) {
      // Ordered against the swap of the word in `lock_unbiased`: one of the two threads sees the other.
      self.holding.exchange(&mutex);
      if (mutex.word_.load() == biased_mutex::address_of(self)) return consider_unfencing(self);
    }
    self.holding.store(nullptr, std::memory_order_release);
  }
  mutex.lock_unbiased(self);
}

void biased_mutex::lock_unbiased(thread_state& self) noexcept {
  const std::uintptr_t me = address_of(self);
  for (spin_wait pause;; pause.wait()) {
    std::uintptr_t word = word_.load(std::memory_order_relaxed);
    if ((word & locked) != 0) continue;

    const std::uintptr_t last = word & thread;
    const bool biased = word == last;
    std::uintptr_t run = 0;
    if (last == me) run = biased ? streak : std::min((word & streak) + streak_unit, streak);
    if (!word_.compare_exchange_weak(word, me | run | shared | locked)) continue;

    if (biased && last != me)
      revoke(*reinterpret_cast<thread_state*>(last), this);  // NOLINT(performance-no-int-to-ptr)
    return;
  }
}

}  // namespace heddle
