#include <heddle/detail/fork.hpp>

#include "canceller.hpp"
#include "thread.hpp"

#include <new>

namespace heddle::detail {

/// A job that runs a share of a group's children.
class fork::helper final : public job_core, public fork {
 public:
  helper() noexcept : fork(nullptr, nullptr, 0, 0) { handles.store(1, std::memory_order_relaxed); }
  ~helper() override = default;

  /// With the lock of `from`'s job held: takes the last `count` children that `from` has not started.
  void take(fork& from, std::size_t count) noexcept {
    group_ = from.group_;
    end_ = from.end_;
    next_ = from.end_ -= count;
  }

  /// Likewise, the first one.
  void take_first(fork& from) noexcept {
    group_ = from.group_;
    next_ = from.next_;
    end_ = ++from.next_;
  }

  /// Joins the group, which the job that the children came from keeps open. `held` is that job's lock.
  void launch(job_core& from, biased_mutex::guard& held, thread_state& self) noexcept {
    job_core& host = group_->host();
    if (&host == &from) {
      link(self);
      held.unlock();
    } else {
      held.unlock();
      const biased_mutex::guard host_held(host.lock, self);
      link(self);
    }
    post_arrival(self);
  }

  [[nodiscard]] bool is_launch() const noexcept override { return false; }
  [[nodiscard]] const std::type_info& callable_type() const noexcept override { return typeid(fork); }

 private:
  void link(thread_state& self) noexcept {
    parent = group_;
    job_core::ambient = group_->block::state().inherited;
    marked = group_->block::state().cancelled;
    job_core::cancelled.store(marked, std::memory_order_relaxed);
    if (job_core::ambient->where->traits().single_thread) lock.bias_to(self);
    group_->children.push_back(*this);
  }

  void start() override { block::enter(*this, job_core::ambient); }
  frame& child(std::size_t index, job_core& job) override { return group_->child(index, job); }
};

void fork::resume() noexcept {
  job_core& job = host();
  // After a breath the job is on nobody's show, though forks further out may have children to spare.
  if (job.forked && job.thread->spare != nullptr) job.thread->spare->offer(job, *job.thread);
  drive<false>(job, [&](std::size_t index) -> frame& { return group_->child(index, job); });
}

void fork::child_broke(run_state how, std::source_location function) noexcept {
  job_core& job = host();
  if (how == run_state::failed) return group_->fail(take_failure(job), job, function);
  canceller spread(*job.thread);
  const biased_mutex::guard held(job.lock, *job.thread);
  cut_short = true;
  spread.cancel(job, this);
}

// Each way out of `drive` but the usual one.
bool fork::pause(job_core& job) noexcept {
  job.top = nullptr;
  biased_mutex::guard held(job.lock, *job.thread);
  if (next_ != end_ && !state().cancelled) {
    held.unlock();
    if (job.ambient->where->traits().budget == 0) scatter(job);
    job.next_step = step::breathe;
    return false;
  }

  if (next_ != end_) cut_short = true;
  next_ = end_;
  if (!children.empty()) {
    job.next_step = step::drain;
    return false;
  }
  pop();
  job.top = awaiting_;
  if (failure || !cut_short) return true;
  job.next_step = step::unwind;
  return false;
}

// Where every operation is a scheduling point, each child gets a job of its own, so that any may overtake any other.
void fork::scatter(job_core& job) noexcept {
  try {
    while (next_ != end_) {
      biased_mutex::guard held(job.lock, *job.thread);
      auto* taker = new helper;
      taker->take_first(*this);
      taker->launch(job, held, *job.thread);
    }
  } catch (const std::bad_alloc&) {
    group_->fail(std::current_exception(), job);
  }
}

void fork::spill(job_core& job) noexcept {
  thread_state& self = *job.thread;
  if (self.spare != nullptr) self.spare->show(nullptr, self);
  job.forked = false;

  for (block* at = job.innermost; at != nullptr; at = at->state().outer) {
    if (at->state().kind != block_kind::fork) continue;
    auto& share = static_cast<fork&>(*at);
    // No thief can see the job now, so this thread is the only one to use these fields.
    if (std::exchange(share.spilled_, true)) return;
    if (share.next_ == share.end_) continue;
    try {
      biased_mutex::guard held(job.lock, self);
      if (!share.state().cancelled) share.hand_over(share.end_ - share.next_, held, self);
    } catch (const std::bad_alloc&) {
      share.group_->fail(std::current_exception(), job);
    }
  }
}

bool fork::holds_back_runners(job_core& job) noexcept {
  for (block* at = job.innermost; at != nullptr; at = at->state().outer) {
    if (at->state().kind != block_kind::fork) continue;
    if (static_cast<fork*>(at)->spilled_) return false;
    block* const around = static_cast<fork*>(at)->group_->state().outer;
    if (around != nullptr && around->state().kind == block_kind::race) return true;
  }
  return false;
}

bool fork::steal_from(job_core& job, thread_state& self) noexcept {
  biased_mutex::guard held(job.lock, self);
  fork* oldest = nullptr;
  for (block* at = job.innermost; at != nullptr; at = at->state().outer) {
    if (at->state().kind != block_kind::fork) continue;
    auto& share = static_cast<fork&>(*at);
    if (share.spilled_) break;
    if (share.next_ != share.end_ && !share.state().cancelled) oldest = &share;
  }
  if (oldest == nullptr) return false;
  try {
    oldest->hand_over((oldest->end_ - oldest->next_ + 1) / 2, held, self);
    return true;
  } catch (const std::bad_alloc&) {
    return false;
  }
}

void fork::hand_over(std::size_t count, biased_mutex::guard& held, thread_state& self) {
  auto* taker = new helper;
  taker->take(*this, count);
  taker->launch(host(), held, self);
}

}  // namespace heddle::detail
