#include "canceller.hpp"

#include <heddle/detail/nursery.hpp>

#include "job_extras.hpp"
#include "thread.hpp"

namespace heddle::detail {

void canceller::take(stop_request*& stop) noexcept {
  if (stop == nullptr) return;
  stop->next = stops_;
  stops_ = std::exchange(stop, nullptr);
}

/// Marks the job itself, and gives the innermost block that the cancellation reaches.
block* canceller::mark_job(job_core& job, block* target) noexcept {
  if (target == nullptr) {
    job.marked = true;
    if (job.extras != nullptr) take(job.extras->stop);
  }

  block* reached = job.innermost;
  for (block* inner = job.innermost; inner != target; inner = inner->state().outer) {
    inner->state().quiet = false;
    if (inner->state().kind == block_kind::shield) reached = inner->state().outer;
  }
  if (reached != job.innermost || job.cancelled.load(std::memory_order_relaxed)) return reached;
  job.cancelled.store(true, std::memory_order_release);

  const run_state state = job.state.load(std::memory_order_acquire);
  if (state == run_state::suspended) {
    // An owned scope has no frame, and waits to be cancelled.
    const bool must_react = job.next_step == step::wait ? job.hook_due : job.top == nullptr;
    if (must_react && job.wake() && !job.post_locally(self_)) woken_.push(job);
  } else if (state == run_state::created || state == run_state::arriving) {
    dispatcher& where = *job.ambient->where;
    if (where.traits().retracts && job.refuge() != nullptr && where.retract(job)) retracted_.push(job);
  }
  return reached;
}

// Depth first and without recursion, holding the lock of each job on the path.
bool canceller::cancel(job_core& job, block* target) noexcept {
  if (target != nullptr ? target->state().cancelled : job.marked) return false;
  if (target != nullptr) target->state().cancelled_directly = true;
  const block* const end = target != nullptr ? target->state().outer : nullptr;

  job_core* current = &job;
  block* at = mark_job(job, target);
  for (;;) {
    job_core* child = nullptr;
    if (at != nullptr && at != end) {
      block_state& state = at->state();
      const bool has_children = state.kind == block_kind::scope || state.kind == block_kind::fork;
      if (!std::exchange(state.cancelled, true) && has_children) child = static_cast<nursery*>(at)->children.first();
      take(state.stop);
      at = state.outer;
    } else if (current == &job) {
      return true;
    } else {
      nursery& parent = *current->parent;
      child = parent.children.after(*current);
      current->lock.unlock_unbiased();
      current = &parent.host();
      at = parent.state().outer;
    }

    // A child with no block has nothing below it, and is marked in passing.
    for (; child != nullptr; child = child->parent->children.after(*child)) {
      const biased_mutex::guard held(child->lock, self_);
      if (child->innermost != nullptr) break;
      if (!child->marked && !child->has_ended()) mark_job(*child, nullptr);
    }
    if (child != nullptr) {
      child->lock.lock_unbiased(self_);
      current = child;
      at = child->marked || child->has_ended() ? nullptr : mark_job(*child, nullptr);
    }
  }
}

void canceller::cancel_children(nursery& parent) noexcept {
  for (job_core* child = parent.children.first(); child != nullptr; child = parent.children.after(*child)) {
    const biased_mutex::guard held(child->lock, self_);
    if (!child->has_ended()) cancel(*child, nullptr);
  }
}

void canceller::deliver() noexcept {
  while (stops_ != nullptr) {
    stop_request* stop = std::exchange(stops_, stops_->next);
    stop->source.request_stop();
    delete stop;
  }
  while (runnable* job = woken_.pop()) static_cast<job_core*>(job)->post(self_);
  while (runnable* job = retracted_.pop()) static_cast<job_core*>(job)->refuge()->post(*job);
}

void job_core::cancel() noexcept {
  thread_state& self = local_thread();
  canceller spread(self);
  const biased_mutex::guard held(lock, self, biased_mutex::outer);
  if (!has_ended()) spread.cancel(*this, nullptr);
}

}  // namespace heddle::detail
