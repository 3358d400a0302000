#include <heddle/detail/nursery.hpp>
#include <heddle/errors.hpp>

#include "canceller.hpp"
#include "job_extras.hpp"
#include "thread.hpp"
#include "unwinding.hpp"

namespace heddle::detail {

void nursery::fail(std::exception_ptr error, job_core& failed, std::source_location function) noexcept {
  {
    thread_state& self = local_thread();
    canceller spread(self);
    const biased_mutex::guard held(host().lock, self);
    // Whoever awaits a failed `async` throws its failure again.
    if (failure == error) return;
    if (!failure) {
      failure = std::move(error);
      spread.cancel(host(), this);
      return;
    }
  }
  report(error, failed, function);
}

[[gnu::noinline]] void nursery::after_removal(bool stops_the_rest, biased_mutex::guard held,
                                              thread_state& self) noexcept {
  job_core& parent = host();
  const bool is_scope = state().kind == block_kind::scope;
  canceller spread(self);
  if (stops_the_rest && is_scope) spread.cancel_children(*this);
  if (stops_the_rest && !is_scope) spread.cancel(parent, this);
  const bool woken =
      host_waits && children.empty() && !(is_scope && static_cast<scope_core&>(*this).held_open()) && parent.wake();
  held.unlock();
  if (woken) parent.post(self);
}

scope_core::scope_core(scope_kind of_kind)
    : nursery(block_kind::scope), owner(&running_job()), context(owner->ambient), kind(of_kind) {
  enter(*owner, context);
}

scope_core::scope_core(job_core& holder, const ambient* shared) noexcept
    : nursery(block_kind::scope), owner(&holder), context(shared), kind(scope_kind::owned) {
  holder.ambient = shared;
  push(holder);
  host_waits = true;
}

void scope_core::launch(job_core& child, launch_mode mode) {
  // Most children are for the loop that the launcher and the scope are on, which cannot refuse them.
  thread_state& self = local_thread();
  if (child.ambient->where == self.queue_owner && context->where == self.queue_owner && mode == launch_mode::queued &&
      (child.traits & job_core::daemon) == 0 && observer_of_all.load(std::memory_order_relaxed) == nullptr) [[likely]] {
    child.parent = this;
    child.lock.bias_to(self);
    const biased_mutex::guard held(owner->lock, self);
    if (!state().cancelled && !closed) [[likely]] {
      children.push_back(child);
      ++workers;
      return self.queue->push(child);
    }
  }
  launch_carefully(child, mode);
}

void scope_core::launch_carefully(job_core& child, launch_mode mode) {
  thread_state& self = local_thread();
  dispatcher& where = *child.ambient->where;
  const bool stays = self.job != nullptr && self.job->ambient->where == &where;
  bool taken = false;
  try {
    if (&where != context->where) {
      where.admit();
      child.traits |= job_core::admitted;
    }
    child.parent = this;
    if (stays && where.traits().single_thread) child.lock.bias_to(self);

    const biased_mutex::guard held(owner->lock, self);
    if (kind == scope_kind::owned && !held_open()) {
      throw closed_error(
          "heddle: this scope is closed, or its runtime has shut down: launch before close() or shutdown");
    }
    const bool is_daemon = (child.traits & job_core::daemon) != 0;
    if (state().cancelled) {
      cut_short = cut_short || !is_daemon;
    } else if (!is_daemon || !body_done || workers != 0) {
      children.push_back(child);
      ++(is_daemon ? daemons : workers);
      taken = true;
    }
  } catch (...) {
    child.end_unlaunched();
    child.drop_handle();
    throw;
  }

  if (!taken) return child.end_unlaunched();
  if (!stays) owner->lock.share(self);
  if (mode == launch_mode::first_step_inline && stays && self.job->depth < job_core::max_depth) {
    ++self.job->depth;
    child.run();
    --self.job->depth;
  } else {
    child.post_arrival(self);
  }
}

void scope_core::keep(scope_object& made) noexcept {
  const biased_mutex::guard held(owner->lock, local_thread());
  made.older = std::exchange(objects_, &made);
}

void scope_core::delete_objects(scope_object* newest) noexcept {
  while (newest != nullptr) delete std::exchange(newest, newest->older);
}

void scope_core::cancel_children() noexcept {
  thread_state& self = local_thread();
  canceller spread(self);
  const biased_mutex::guard held(owner->lock, self);
  spread.cancel_children(*this);
}

bool scope_core::body_ended(const ending& body) noexcept {
  if (body_begin_ != body_end_ && !body.cancelled()) warn_of_borrowers();
  if (body.failed()) fail(body.failure(), *owner);

  canceller spread(*owner->thread);
  const biased_mutex::guard held(owner->lock, *owner->thread);
  body_done = true;
  if (body.cancelled()) spread.cancel(*owner, this);
  if (workers == 0 && daemons != 0) spread.cancel_children(*this);
  return !children.empty();
}

void scope_core::end_owned() noexcept {
  scope_object* made = nullptr;
  bool rolls_back = false;
  {
    const biased_mutex::guard held(owner->lock);
    closed = true;
    rolls_back = cut_short;
    made = std::exchange(objects_, nullptr);
    const ambient* own = owner->ambient;
    pop();
    owner->ambient = own;
  }
  const unwinding raised(rolls_back);
  delete_objects(made);
}

}  // namespace heddle::detail
