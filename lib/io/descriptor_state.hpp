#pragma once

#include <heddle/biased_mutex.hpp>
#include <heddle/frame_pool.hpp>
#include <heddle/intrusive_list.hpp>
#include <heddle/io/descriptor.hpp>

#include <atomic>

namespace heddle::io::detail {

struct watch;

/// What the handle of a descriptor, the operations on it and its pollers share.
///
/// - Everything that changes is under `mutex_`, which is never held across a system call or a `post`.
/// - An operation clears its bit of `ready_` before its call, and sets it again unless the call showed that nothing is
///   left. So an edge that comes during the call is never lost.
/// - The number is closed only once no call is using it, since the system may give it to someone else at once.
/// - A parked operation is always watched by its own task's poller. A watch that none needs is dropped when another is
///   added, which is how a socket moves between loops.
class descriptor_state final : public pooled {
 public:
  descriptor_state(int fd, descriptor_kind what) noexcept : kind(what), fd_(fd) {}

  const descriptor_kind kind;

  /// -1 once closed.
  [[nodiscard]] int fd() const noexcept { return closed_.load(std::memory_order_relaxed) ? -1 : fd_; }

  /// Lets `operation` make its call, if `regardless` or that is worth it. Says whether it has ended.
  static bool perform(descriptor_wait& operation, bool regardless = false) noexcept;

  /// Tries `operation` until it is parked or settled. `here` lets its job's next step run inside the call.
  void pursue(descriptor_wait& operation, bool here) noexcept;

  /// Says whether `operation` was parked, and now is not.
  bool withdraw(descriptor_wait& operation) noexcept;

  /// Records readiness, and moves the operations that waited for it to `woken`, which the caller must `resume`.
  void note(std::uint8_t found, run_queue& woken) noexcept;
  static void resume(run_queue& woken) noexcept;

  /// Keeps the number open until `end_call`, and gives it. Gives -1, and needs no `end_call`, once closed.
  int begin_call() noexcept;
  void end_call() noexcept;

  /// Gives the number, or -1 if it was closed already.
  int close(bool keep_open) noexcept;

  /// Gives up the hold of the handle, or of an operation that was parked.
  void let_go() noexcept;

 private:
  enum class parking : std::uint8_t { parked, cancelled, failed, try_again };

  parking park(descriptor_wait& operation) noexcept;
  bool add_watch(descriptor_wait& operation) noexcept;
  [[nodiscard]] bool is_needed(const watch& candidate) const noexcept;
  void wake(std::uint8_t found, run_queue& woken) noexcept;
  void end_call(biased_mutex::guard& held) noexcept;

  std::uint8_t ready_ = can_write;
  bool adding_watch_ = false;
  bool keep_open_ = false;
  const int fd_;
  std::atomic<bool> closed_ = false;
  std::uint16_t calls_ = 0;
  std::uint32_t holds_ = 2;  // The handle's and the open number's, and one for each operation that has parked.
  biased_mutex mutex_;
  intrusive_list<runnable> waiters_;
  watch* watches_ = nullptr;
};

}  // namespace heddle::io::detail
