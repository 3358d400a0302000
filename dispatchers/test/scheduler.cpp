#include "scheduler.hpp"

#include <algorithm>
#include <limits>
#include <thread>
#include <utility>

namespace heddle::testing {

using namespace std::chrono_literals;

scheduler::scheduler(const options& given, injection* plan)
    : options_(given),
      plan_(plan),
      holds_(std::make_shared<std::atomic<int>>(0)),
      loop_("simulation", this),
      ready_(given.seed) {}

// Another thread may still be inside `post`.
scheduler::~scheduler() { const std::lock_guard held(mutex_); }

void scheduler::post(runnable& step, std::uint64_t* last_in_order) noexcept {
  if (!pumps()) {
    if (runs_here()) count_step();
    return loop_.post(step);
  }
  const std::lock_guard held(mutex_);
  if (last_in_order != nullptr && (step.is_launch() || running_ == &firing_)) {
    *last_in_order = ready_.push(step, *last_in_order);
  } else if (&step == running_) {
    ready_.push_again(step);
  } else {
    ready_.push(step);
  }
  if (!std::exchange(pump_posted_, true)) loop_.post(pump_);
}

void scheduler::pump() noexcept {
  std::unique_lock held(mutex_);
  runnable& step = ready_.pop();
  running_ = step.is_launch() ? nullptr : &step;
  const bool slow = options_.slow_steps && options_.seed != 0 && ready_.chance(5);
  held.unlock();

  step.run();
  count_step();
  if (plan_ != nullptr) plan_->between_steps();
  while (slow && due_.empty() && timers_.next_due() < limit_ && *holds_ == 0) move_clock(timers_.next_due());

  held.lock();
  running_ = nullptr;
  pump_posted_ = !ready_.empty();
  if (pump_posted_) loop_.post(pump_);
}

void scheduler::start_timer(timer& alarm) { pumps() ? timers_.add(alarm) : loop_.start_timer(alarm); }

// Timers of one moment keep their order, but steps may come between them, as on a pool.
void scheduler::fire_timer() noexcept {
  if (timer* alarm = due_.pop_front()) alarm->fire();
  firing_posted_ = !due_.empty();
  if (firing_posted_) post(firing_, nullptr);
}

void scheduler::move_clock(time_point moment) noexcept {
  now_ = std::max(now(), moment);
  timers_.collect(now(), due_);
  if (!due_.empty() && !std::exchange(firing_posted_, true)) post(firing_, nullptr);
}

time_hold scheduler::hold_time() {
  ++*holds_;
  holds_taken_ = true;
  return {holds_.get(), [holds = holds_](const void* /*unused*/) { --*holds; }};
}

void scheduler::at_suspension_point() noexcept {
  if (plan_ != nullptr) plan_->at_point();
}

void scheduler::count_step() noexcept {
  idle_since_ = never;
  if (++steps_ > last_step_) decide(verdict::endless);
}

bool scheduler::idle_until(time_point deadline) noexcept {
  if (plan_ != nullptr) {
    const bool was_done = plan_->done();
    plan_->between_steps();
    if (plan_->done() != was_done) return true;
  }
  const time_point soonest = std::min(deadline, timers_.next_due());
  if (soonest <= now()) {
    move_clock(soonest);
  } else if (*holds_ != 0) {
    if (!wait_for_threads(std::max<duration>(options_.patience, 1min))) decide(verdict::stuck);
  } else if (holds_taken_.exchange(false)) {
    // A thread may have posted, and let go, since the loop last looked.
  } else if (idle_wait* waiter = idle_waiters_.pop_front()) {
    waiter->complete();
  } else if (soonest != never && soonest <= limit_) {
    move_clock(soonest);
    // An interval of the loop's own runs its job without a post.
    count_step();
  } else if (limit_ != never) {
    move_clock(limit_);
    decide(verdict::reached);
  } else if ((plan_ != nullptr && plan_->would_excuse_stall()) || !wait_for_threads(options_.patience)) {
    decide(verdict::stuck);
  }
  return true;
}

/// Pauses briefly, after which the loop looks for posts and I/O. Gives false once it has been idle for `at_most`.
bool scheduler::wait_for_threads(duration at_most) noexcept {
  const time_point real = time_point::clock::now();
  idle_since_ = std::min(idle_since_, real);
  if (real - idle_since_ >= at_most) return false;
  std::this_thread::sleep_for(std::clamp<duration>(real - idle_since_, 20us, 1ms));
  return true;
}

void scheduler::decide(verdict found) noexcept {
  if (verdict_ == verdict::none) loop_.stop();
  if (verdict_ == verdict::none || found == verdict::reached) verdict_ = found;
}

scheduler::verdict scheduler::drive(time_point limit) {
  limit_ = limit;
  idle_since_ = never;
  last_step_ = steps_ + std::min(options_.max_steps, std::numeric_limits<std::size_t>::max() - steps_);
  verdict_ = verdict::none;
  while (verdict_ == verdict::none) loop_.run();
  return verdict_;
}

scheduler::verdict scheduler::run_until(const job& awaited) {
  if (!awaited.listen(*this)) return verdict::reached;
  verdict found = drive(never);
  while (found != verdict::reached && !awaited.unlisten(*this)) found = drive(never);
  return found;
}

scheduler::verdict scheduler::run_until(time_point limit) { return drive(std::min(limit, never - duration(1))); }

}  // namespace heddle::testing
