#pragma once

#include <heddle/block.hpp>

namespace heddle::detail {

/// Spreads a cancellation down the tree. Marking happens under locks, and all that may run other code, which is posting
/// the jobs that must react and calling stop callbacks, waits for the destructor. So declare this before the guard.
class canceller {
 public:
  explicit canceller(thread_state& self) noexcept : self_(self) {}
  canceller(const canceller&) = delete;
  canceller& operator=(const canceller&) = delete;
  ~canceller() {
    if (!woken_.empty() || !retracted_.empty() || stops_ != nullptr) deliver();
  }

  /// With `job`'s lock held: cancels `target`, one of its blocks, or with null the whole job.
  /// Gives false if that was already cancelled.
  bool cancel(job_core& job, block* target) noexcept;

  /// With the nursery's lock held: cancels each of its children.
  void cancel_children(nursery& parent) noexcept;

 private:
  block* mark_job(job_core& job, block* target) noexcept;
  void take(stop_request*& stop) noexcept;
  void deliver() noexcept;

  thread_state& self_;
  run_queue woken_;
  run_queue retracted_;
  stop_request* stops_ = nullptr;
};

}  // namespace heddle::detail
