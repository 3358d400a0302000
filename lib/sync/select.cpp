#include <heddle/sync/detail/select_wait.hpp>

#include <heddle/sync/chance.hpp>

#include <algorithm>
#include <functional>
#include <thread>

namespace heddle::detail {

namespace {

/// Holds both locks of every channel of a select. Taking them by address keeps two selects from deadlock.
class all_channels {
 public:
  all_channels(std::span<const clause_ref> clauses, std::span<channel_core*> scratch) noexcept {
    auto end = scratch.begin();
    for (const clause_ref& clause : clauses) {
      if (clause.transfer != nullptr) *end++ = clause.transfer->channel;
    }
    std::sort(scratch.begin(), end, std::less<>());
    locked_ = {scratch.begin(), std::unique(scratch.begin(), end)};

    thread_state& self = this_thread();
    for (channel_core* channel : locked_) {
      channel->in.lock.lock_unbiased(self);
      channel->lock_second();
    }
  }
  all_channels(const all_channels&) = delete;
  all_channels& operator=(const all_channels&) = delete;
  ~all_channels() {
    for (channel_core* channel : locked_) {
      channel->unlock_second();
      channel->in.lock.unlock_unbiased();
    }
  }

 private:
  std::span<channel_core*> locked_;
};

std::size_t random_below(std::size_t bound) noexcept { return ((random_bits() >> 32) * bound) >> 32; }

}  // namespace

template <class Try>
bool select_wait::finish_any(std::span<clause_ref> clauses, Try try_transfer) {
  for (std::size_t i = 0; i < clauses.size(); ++i) {
    // A shuffle, taken only as far as it is needed.
    if (fair_ && i + 1 < clauses.size()) std::swap(clauses[i], clauses[i + random_below(clauses.size() - i)]);
    const clause_ref& clause = clauses[i];
    if (clause.transfer != nullptr ? try_transfer(*clause.transfer) : clause.signal->has_happened(job_dispatcher())) {
      chosen_ = clause.index;
      return true;
    }
  }
  return false;
}

bool select_wait::poll(std::span<clause_ref> clauses) {
  return finish_any(clauses, [](channel_wait& transfer) { return transfer.poll(); });
}

bool select_wait::finish_or_join_queues(std::span<clause_ref> clauses, std::span<channel_core*> scratch) {
  wake_list woken;
  const all_channels held(clauses, scratch);
  if (finish_any(clauses, [&](channel_wait& transfer) { return transfer.attempt(woken); })) return true;

  decide(nullptr);
  waiting_ = clauses;
  for (const clause_ref& clause : clauses) {
    if (clause.transfer == nullptr) continue;
    clause.transfer->chooser = this;
    clause.transfer->queue().push(*clause.transfer);
  }
  return false;
}

void select_wait::wait(std::span<clause_ref> clauses, std::span<channel_core*> scratch) {
  if (finish_or_join_queues(clauses, scratch)) return complete();
  try {
    for (const clause_ref& clause : clauses) {
      if (clause.signal != nullptr) clause.signal->arm(*this);
    }
  } catch (...) {
    // If a clause has won meanwhile, its result must not be lost, and the one that could not be armed is not needed.
    if (give_up()) throw;
  }
}

bool select_wait::cancel() noexcept { return give_up(); }

bool select_wait::give_up() noexcept {
  if (waiting_.empty() || !reserve()) return false;
  decide(this);
  finish();
  return true;
}

std::size_t select_wait::finish() noexcept {
  const void* const won = winner();
  for (const clause_ref& clause : std::exchange(waiting_, {})) {
    if (won == static_cast<waiter*>(clause.transfer) || won == clause.signal) chosen_ = clause.index;
    if (clause.signal != nullptr) {
      clause.signal->disarm();
    } else if (won != static_cast<waiter*>(clause.transfer)) {
      clause.transfer->leave_queue();
    }
  }
  return chosen_;
}

bool signal_clause::win(choice& owner) const noexcept {
  if (owner.cancel_requested() || !owner.reserve()) return false;
  owner.decide(this);
  return true;
}

bool timer_clause::has_happened(dispatcher& where) const noexcept {
  return !relative_ && time_point(span_) <= where.now();
}

void timer_clause::arm(choice& owner) {
  owner_ = &owner;
  if (span_ == duration::zero()) return fire();
  dispatcher& where = owner.job_dispatcher();
  deadline = relative_ ? time_after(where.now(), span_) : time_point(span_);
  if (deadline == never) return;
  where.start_timer(*this);
  started_ = true;
}

void timer_clause::disarm() noexcept {
  if (std::exchange(started_, false)) owner_->job_dispatcher().stop_timer(*this);
}

void timer_clause::fire() noexcept {
  if (win(*owner_)) owner_->complete();
}

void job_clause::arm(choice& owner) {
  owner_.store(&owner, std::memory_order_relaxed);
  try {
    if (target_.listen(*this)) return;
  } catch (...) {
    owner_.store(nullptr, std::memory_order_relaxed);
    throw;
  }
  job_ended();
}

void job_clause::disarm() noexcept {
  if (owner_.load(std::memory_order_acquire) == nullptr) return;
  if (target_.unlisten(*this)) return owner_.store(nullptr, std::memory_order_relaxed);
  // The job has just ended on another thread, which is telling its listeners, none of which blocks.
  while (owner_.load(std::memory_order_acquire) != nullptr) std::this_thread::yield();
}

void job_clause::job_ended() noexcept {
  choice& owner = *owner_.load(std::memory_order_relaxed);
  const bool won = win(owner);
  owner_.store(nullptr, std::memory_order_release);
  if (won) owner.complete();
}

}  // namespace heddle::detail
