#pragma once

#include <heddle/detail/fork.hpp>
#include <heddle/suspension.hpp>

// Where a job is, for the thread that is about to run it, or one that holds its lock while it is not active.
namespace heddle::detail {

/// What the job is, or has just been, suspended for. Empty if it only yielded, moved or was launched.
inline const char* wait_of(job_core& job) noexcept {
  if (job.next_step == step::wait) return job.waiter->what();
  if (job.next_step == step::unwind) return "its cancelled children";
  if (job.next_step != step::drain) return "";
  return job.top == nullptr && job.innermost->state().kind == block_kind::scope ? "its scope to close" : "its children";
}

/// Calls `read` with each of the job's frames from `top` outward. It gives that frame or a copy, or null to stop.
template <class Read>
void walk_stack(job_core& job, const frame* top, Read read) {
  for (block* around = job.innermost;; around = around->state().outer) {
    for (; top != nullptr; top = top->caller) {
      top = read(top);
      if (top == nullptr) return;
    }
    while (around != nullptr && around->state().kind != block_kind::fork) around = around->state().outer;
    if (around == nullptr) return;
    top = static_cast<fork*>(around)->awaiting();
  }
}

}  // namespace heddle::detail
