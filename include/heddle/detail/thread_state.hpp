#pragma once

#include <heddle/detail/compiler.hpp>

#include <atomic>
#include <cstdint>
#include <exception>

namespace heddle {
class dispatcher;
class run_queue;
class spare_work;
class step_observer;
}  // namespace heddle

namespace heddle::detail {

class job_core;

/// What heddle knows about one thread. Records are recycled and never freed, so a lock may name a thread that has gone.
/// The alignment leaves a `biased_mutex` eight bits beside the address.
struct alignas(256) thread_state {
  /// The mutex that this thread holds through its bias, if any. Only this thread writes it.
  std::atomic<const void*> holding{nullptr};
  /// This record's address while the thread may skip the fence in `biased_mutex`, and `fenced` otherwise.
  std::atomic<std::uintptr_t> key{fenced};
  static constexpr std::uintptr_t fenced = 0;

  job_core* job = nullptr;                  ///< The job in mid-step here.
  const dispatcher* queue_owner = nullptr;  ///< See `local_queue`.
  run_queue* queue = nullptr;
  spare_work* spare = nullptr;  ///< Where a pool's worker offers forks.
  std::exception_ptr failure;   ///< In flight from a failed task to whatever awaits it, within one step.
  step_observer* observers = nullptr;
  unsigned fenced_locks = 0;

  alignas(64) std::atomic<bool> visitor{false};  ///< Guards `visited` and changes of `key`.
  bool visited = false;
  thread_state* next_unused = nullptr;
};

/// Null unless steps are being traced.
extern constinit std::atomic<step_observer*> observer_of_all;
void announce_ready(const job_core& job) noexcept;
HEDDLE_RARELY_CALLED static void announce_rarely(const job_core& job) noexcept { announce_ready(job); }

/// Out of line, because compilers keep a thread-local's address across a suspension, after which the thread may differ.
[[nodiscard]] thread_state& this_thread() noexcept;

}  // namespace heddle::detail
