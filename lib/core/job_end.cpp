// How a job ends, and how its memory outlives it for the sake of its handles.

#include <heddle/detail/nursery.hpp>
#include <heddle/spare_work.hpp>

#include "job_extras.hpp"
#include "thread.hpp"
#include "unwinding.hpp"

namespace heddle::detail {

namespace {

bool is_supervisor(nursery& parent) noexcept {
  return parent.state().kind == block_kind::scope && static_cast<scope_core&>(parent).kind != scope_kind::ordinary;
}

/// Keeps the failure of an `async` for whoever awaits it. Gives false if nobody can.
bool keep_failure(job_core& failed, const std::exception_ptr& error, bool supervised) noexcept {
  try {
    auto unobserved = supervised ? std::make_unique<failure_report>(error, failed) : nullptr;
    const biased_mutex::guard held(failed.lock);
    job_extras& extras = failed.need_extras();
    if (extras.result_given_up) return false;
    extras.failure = error;
    extras.unobserved = std::move(unobserved);
    return true;
  } catch (const std::bad_alloc&) {
    return false;
  }
}

void pass_on_failure(job_core& failed, const std::exception_ptr& error) noexcept {
  const bool supervised = is_supervisor(*failed.parent);
  const bool kept = (failed.traits & job_core::keeps_result) != 0 && keep_failure(failed, error, supervised);
  if (!supervised) {
    failed.parent->fail(error, failed);
  } else if (!kept) {
    report(error, failed);
  }
}

}  // namespace

void job_core::delete_extras() noexcept {
  discard(extras->stop);
  delete extras;
}

/// With `lock` held. The count is atomic only so that `finish` may read it without.
inline std::uint32_t job_core::count_handles(std::int64_t change) noexcept {
  const std::uint32_t count = handles.load(std::memory_order_relaxed) + static_cast<std::uint32_t>(change);
  handles.store(count, std::memory_order_release);
  return count;
}

job_extras& job_core::need_extras() {
  if (extras == nullptr) extras = new job_extras;
  return *extras;
}

[[gnu::always_inline]] inline void nursery::remove(job_core& child, run_state how, thread_state& self) noexcept {
  job_core& parent = host();
  biased_mutex::guard held(parent.lock, self);
  static_cast<list_node<sibling>&>(child).unlink();

  auto* scope = state().kind == block_kind::scope ? static_cast<scope_core*>(this) : nullptr;
  bool stops_the_rest = false;
  if (scope == nullptr) {
    stops_the_rest = how == run_state::cancelled;
    cut_short = cut_short || stops_the_rest;
  } else if ((child.traits & job_core::daemon) != 0) {
    --scope->daemons;
  } else {
    if (how == run_state::cancelled && state().cancelled) cut_short = true;
    if (--scope->workers != 0) [[likely]] {
      return;
    }
    stops_the_rest = scope->daemons != 0 && scope->body_done;
  }
  after_removal(stops_the_rest, std::move(held), self);
}

void job_core::finish(run_state how) noexcept {
  // Most jobs leave nothing behind and have no handle out, so that only their parent's list leads to them. The bias
  // shows that whoever last held a handle, or woke the job, is done with its lock.
  thread_state& self = *thread;
  if (how == run_state::failed || traits != 0 || forked || handles.load(std::memory_order_acquire) != 1 ||
      !lock.biased_to(self) || extras != nullptr) {
    return finish_fully(how);
  }
  self.job = nullptr;
  parent->remove(*this, how, self);
  delete this;
}

// The order is what the outside relies on. The scope hears of a failure before anyone who joins wakes. The job counts
// as ended once its callable is gone, and leaves its scope only when nothing that it borrowed is in use.
void job_core::finish_fully(run_state how) noexcept {
  thread_state& self = *thread;
  if (forked && self.spare != nullptr) self.spare->show(nullptr, self);
  if (innermost != nullptr) static_cast<scope_core*>(innermost)->end_owned();

  {
    const std::exception_ptr error = how == run_state::failed ? take_failure(*this) : nullptr;
    if ((traits & has_callable) != 0) {
      const unwinding raised(how != run_state::completed);
      drop_callable();
    }
    if (error) pass_on_failure(*this, error);
  }
  if ((traits & (has_remains | keeps_result)) == has_remains) drop_result();
  if ((traits & admitted) != 0) ambient->where->release();

  // What runs from here on, listeners and the context's destructors, is no part of the job.
  self.job = nullptr;
  bool last_handle = false;
  {
    biased_mutex::guard held(lock, self);
    state.store(how, std::memory_order_release);
    last_handle = count_handles(-1) == 0;
    if (extras != nullptr) [[unlikely]] {
      intrusive_list<job_listener> listeners;
      listeners.splice_back(extras->listeners);
      held.unlock();
      while (job_listener* listener = listeners.pop_front()) listener->job_ended();
    }
  }
  if (last_handle) last_handle_gone();
  if ((traits & has_remains) != 0) drop_context();

  if (parent != nullptr) parent->remove(*this, how, self);
  if (last_handle) {
    delete this;
  } else {
    free_half();
  }
}

void job_core::end_unlaunched() noexcept {
  {
    const unwinding raised;
    drop_callable();
  }
  if ((traits & admitted) != 0) ambient->where->release();
  drop_context();
  state.store(run_state::cancelled, std::memory_order_relaxed);
  handles.store(half_freed + 1, std::memory_order_relaxed);
}

void job_core::add_handle() noexcept {
  const biased_mutex::guard held(lock, local_thread());
  count_handles(1);
}

void job_core::drop_handle() noexcept {
  biased_mutex::guard held(lock, local_thread());
  if (count_handles(-1) % half_freed != 0) return;
  held.unlock();
  last_handle_dropped();
}

[[gnu::noinline]] void job_core::last_handle_dropped() noexcept {
  last_handle_gone();
  free_half();
}

void job_core::give_up_result() {
  biased_mutex::guard held(lock);
  need_extras().result_given_up = true;
  const std::unique_ptr<failure_report> unobserved = std::move(extras->unobserved);
  held.unlock();
  if (unobserved) unobserved->send();
}

void job_core::last_handle_gone() noexcept {
  if ((traits & keeps_result) == 0) return;
  drop_result();
  if (extras != nullptr && extras->unobserved) extras->unobserved->send();
}

void job_core::free_half() noexcept {
  biased_mutex::guard held(lock, local_thread());
  const bool whole = count_handles(half_freed) == 0;
  held.unlock();
  if (whole) delete this;
}

}  // namespace heddle::detail
