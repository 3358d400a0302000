// One step of a job: resuming its frames, and doing what they ask for until it has to leave the thread.

#include <heddle/detail/fork.hpp>
#include <heddle/errors.hpp>
#include <heddle/prefetch.hpp>
#include <heddle/suspension.hpp>

#include "inspection.hpp"
#include "observed_step.hpp"
#include "thread.hpp"
#include "unwinding.hpp"

#include <optional>
#include <stdexcept>

namespace heddle::detail {

namespace {

/// With `job`'s lock held: a cancelled scope around the top frame whose children may still be using the job's frames.
nursery* scope_to_outwait(job_core& job) noexcept {
  block* end = job.innermost;
  for (; end != nullptr && end->state().cancelled && !end->state().quiet; end = end->state().outer) {
    if (end->state().kind != block_kind::scope) continue;
    auto* scope = static_cast<nursery*>(end);
    if (!scope->children.empty()) return scope;
  }
  // A cancelled scope takes no more children, so these need no second look.
  for (block* seen = job.innermost; seen != end; seen = seen->state().outer) seen->state().quiet = true;
  return nullptr;
}

/// Cancels, and gives, the scope whose body an unwinding of `job` is about to end, if there is one. What began the
/// unwinding need not have reached that scope, whose children may be using the body's locals.
nursery* doom_scope(job_core& job) noexcept {
  block* at = job.innermost;
  while (at != nullptr && at->state().catcher == nullptr && at->state().kind != block_kind::fork)
    at = at->state().outer;
  if (at == nullptr || at->state().kind != block_kind::scope) return nullptr;
  at->cancel();
  return static_cast<nursery*>(at);
}

}  // namespace

inline void job_core::requeue() noexcept {
  thread_state& self = *thread;
  state.store(run_state::resuming, std::memory_order_release);
  post(self);
}

[[gnu::always_inline]] inline bool job_core::begin() noexcept {
  next_step = step::proceed;
  if (is_cancelled()) [[unlikely]] {
    return frames_ended(run_state::cancelled, {});
  }
  try {
    start();
  } catch (...) {
    fail();
  }
  return true;
}

[[gnu::always_inline]] inline bool job_core::give_way() noexcept {
  if (budget <= 0) [[unlikely]] {
    ambient->where->on_budget_spent();
  }
  next_step = step::check;
  if (is_cancelled()) [[unlikely]] {
    next_step = step::unwind;
    return true;
  }
  if (forked) [[unlikely]] {
    fork::spill(*this);
  }
  requeue();
  return false;
}

[[gnu::always_inline]] inline bool job_core::take_next_step() noexcept {
  if (next_step == step::yield) return give_way();
  if (next_step == step::wait) return await_settlement();
  if (next_step != step::proceed) [[unlikely]] {
    return take_rare_step();
  }
  if (top == nullptr) return frames_ended(run_state::completed, {});
  top->handle().resume();
  return true;
}

[[gnu::noinline]] void job_core::advance() noexcept {
  if (next_step == step::check) next_step = is_cancelled() ? step::unwind : step::proceed;
  while (take_next_step()) {
  }
}

// Most steps resume one frame, once. With that spelt out, each way in and out has a branch of its own to predict.
[[gnu::always_inline]] inline void job_core::advance_briefly() noexcept {
  if (next_step == step::check && !is_cancelled()) {
    next_step = step::proceed;
  } else if (next_step == step::start) {
    if (!begin()) return;
    if (next_step != step::proceed || top == nullptr) return advance();
  } else if (next_step == step::wait ? !wait_is_over() : next_step != step::proceed || top == nullptr) {
    return advance();
  }
  top->handle().resume();
  if (take_next_step()) advance();
}

bool job_core::take_rare_step() noexcept {
  switch (next_step) {
    case step::breathe:
      next_step = step::proceed;
      if (fork::holds_back_runners(*this)) fork::spill(*this);
      if (thread->spare != nullptr) thread->spare->show(nullptr, *thread);
      requeue();
      return false;
    case step::arrive:
    case step::leave: {
      const bool arriving = std::exchange(next_step, step::proceed) == step::arrive;
      if (forked) fork::spill(*this);
      lock.share(*thread);
      if (!arriving) {
        requeue();
        return false;
      }
      state.store(run_state::arriving, std::memory_order_release);
      post_arrival(*thread);
      return false;
    }
    case step::drain:
      return drain();
    case step::fail: {
      next_step = step::proceed;
      std::source_location function;
      if (frame* failed = top) {
        // A parameter's destructor may launch a job inline, whose failure would take this one's place on the thread.
        std::exception_ptr failure = std::exchange(thread->failure, nullptr);
        function = failed->at;
        top = failed->caller;
        const unwinding raised;
        failed->handle().destroy();
        thread->failure = std::move(failure);
      }
      return top != nullptr || frames_ended(run_state::failed, function);
    }
    case step::unwind:
      return unwind();
    default:
      return true;
  }
}

[[gnu::noinline]] void job_core::run_carefully(job_core* outer, run_state before) noexcept {
  thread_state& self = *thread;
  // An inspector, or a canceller that wants to retract the job, may have seen it queued. Let them finish.
  if (inspectors.load(std::memory_order_acquire) != 0 ||
      (ambient->where->traits().retracts && before != run_state::resuming)) {
    const biased_mutex::guard held(lock, self);
  }
  // A step inside another, from an inline launch or a modal loop, shares its stack.
  depth = outer != nullptr ? outer->depth : 0;
  {
    std::optional<observed_step> observed;
    if (observed_step::wanted(self)) observed.emplace(*this);
    if (next_step != step::start || begin()) {
      observed_step::note_origin(*this);
      advance();
    }
  }
  self.job = outer;
  if (outer != nullptr && outer->forked && self.spare != nullptr) self.spare->offer(*outer, self);
}

void job_core::run() noexcept {
  thread_state& self = local_thread();
  job_core* const outer = std::exchange(self.job, this);
  const run_state before = state.load(std::memory_order_relaxed);
  const dispatcher_traits& host = ambient->where->traits();
  thread = &self;
  budget = static_cast<std::int16_t>(host.budget * wait_cost);
  state.store(run_state::active, std::memory_order_relaxed);
  std::atomic_signal_fence(std::memory_order_seq_cst);
  if (inspectors.load(std::memory_order_acquire) != 0 || outer != nullptr || host.retracts ||
      observed_step::wanted(self)) [[unlikely]] {
    return run_carefully(outer, before);
  }
  depth = 0;
  advance_briefly();
  self.job = nullptr;
}

void job_core::prefetch() noexcept {
  prefetch_for_writing(this, sizeof(job_core));
  // A frame's size is not known. This covers that of `with_context`, where a job is when it changes threads.
  if (top != nullptr) prefetch_for_writing(top->handle().address(), 320);
}

void job_core::settle(settlement how, bool run_here) noexcept {
  thread_state& self = local_thread();
  if (self.job == this) return settled.store(how, std::memory_order_relaxed);

  biased_mutex::guard held(lock, self);
  settled.store(how, std::memory_order_release);
  const bool woken = wake();
  held.unlock();
  if (woken) run_here ? run() : post(self);
}

// These two are checked, with `settle` and the canceller, by tests/models/settlement.pml.
[[gnu::always_inline]] inline bool job_core::park() noexcept {
  const biased_mutex::guard held(lock, *thread);
  if (settled.load(std::memory_order_relaxed) != settlement::pending || (is_cancelled() && hook_due)) [[unlikely]] {
    return false;
  }
  state.store(run_state::suspended, std::memory_order_release);
  return true;
}

[[gnu::always_inline]] inline bool job_core::await_settlement() noexcept {
  settlement how = settled.load(std::memory_order_acquire);
  while (how == settlement::pending) {
    if (is_cancelled() && hook_due) {
      hook_due = false;
      if (waiter->cancel()) {
        how = settlement::cancelled;
        break;
      }
    } else {
      if (forked) [[unlikely]] {
        fork::spill(*this);
      }
      if (park()) return false;
    }
    how = settled.load(std::memory_order_acquire);
  }

  next_step = how == settlement::completed ? step::proceed : step::unwind;
  if (budget >= 0) [[likely]] {
    return true;
  }
  if (forked) fork::spill(*this);
  requeue();
  return false;
}

bool job_core::drain() noexcept {
  if (forked) fork::spill(*this);
  auto& waited_for = static_cast<nursery&>(*innermost);
  const biased_mutex::guard held(lock, *thread);
  waited_for.host_waits = !waited_for.children.empty() || (innermost->state().kind == block_kind::scope &&
                                                           static_cast<scope_core&>(waited_for).held_open());
  if (waited_for.host_waits) {
    state.store(run_state::suspended, std::memory_order_release);
    return false;
  }
  next_step = step::proceed;
  return true;
}

bool job_core::unwind() noexcept {
  while (innermost != nullptr) {
    nursery* const doomed = doom_scope(*this);
    biased_mutex::guard held(lock, *thread);
    nursery* busy = doomed != nullptr && !doomed->children.empty() ? doomed : scope_to_outwait(*this);
    if (busy == nullptr) break;
    if (!forked) {
      busy->host_waits = true;
      state.store(run_state::suspended, std::memory_order_release);
      return false;
    }
    held.unlock();
    fork::spill(*this);
  }

  {
    const unwinding raised;
    while (frame* doomed = top) {
      top = doomed->caller;
      const bool left_shield = innermost != nullptr && !is_cancelled();
      doomed->handle().destroy();
      if (top != nullptr && innermost != nullptr && innermost->state().catcher == top) break;
      // Past a block that was not cancelled, there may be scopes that are.
      if (left_shield && top != nullptr) return true;
    }
  }
  next_step = step::proceed;
  return top != nullptr || frames_ended(run_state::cancelled, {});
}

inline bool job_core::frames_ended(run_state how, std::source_location where) noexcept {
  if (innermost != nullptr && innermost->state().kind == block_kind::fork) {
    auto& children = static_cast<fork&>(*innermost);
    if (how != run_state::completed) children.child_broke(how, where);
    children.resume();
    return true;
  }
  finish(how);
  return false;
}

void job_core::post_arrival(thread_state& self) noexcept {
  note_ready();
  if (post_locally(self)) return;
  dispatcher* where = ambient->where;
  if (where->traits().retracts) [[unlikely]] {
    // Under the lock, a canceller finds the job either in the queue or not yet on its way there.
    const biased_mutex::guard held(lock, self);
    dispatcher* elsewhere = is_cancelled() ? refuge() : nullptr;
    if (elsewhere == nullptr) return where->post(*this);
    where = elsewhere;
  }
  where->post(*this);
}

dispatcher* job_core::refuge() const noexcept {
  const detail::ambient& from = *(innermost != nullptr ? innermost->state().inherited : parent->state().inherited);
  for (dispatcher* candidate : {from.where, from.home}) {
    if (candidate != nullptr && !candidate->traits().retracts) return candidate;
  }
  return nullptr;
}

void job_core::fail() noexcept {
  thread->failure = current_failure(*this);
  next_step = thread->failure ? step::fail : step::unwind;
}

std::exception_ptr current_failure(job_core& job) noexcept {
  if (job.is_cancelled()) {
    try {
      throw;
    } catch (const cancelled_error&) {
      return nullptr;
    } catch (...) {  // NOLINT(bugprone-empty-catch): it is given below.
    }
  }
  return std::current_exception();
}

std::exception_ptr take_failure(job_core& job) noexcept { return std::exchange(job.thread->failure, nullptr); }

void rethrow_task_failure() { std::rethrow_exception(std::exchange(local_thread().failure, nullptr)); }

void throw_misuse(const char* message) { throw std::logic_error(message); }

}  // namespace heddle::detail
