// How the workers of the CPU pool start, sleep, wake and stop.

#include "engine.hpp"

#include "../threads/start_thread.hpp"

namespace heddle {

using namespace detail;

namespace {

using steady = std::chrono::steady_clock;

constexpr duration longest_doze = std::chrono::microseconds(300);
/// How long the pool makes do with the threads it has, once the system has refused one.
constexpr duration retry_interval = std::chrono::milliseconds(100);

}  // namespace

void cpu_pool::engine::admit() {
  if (open_.load(std::memory_order_acquire)) [[likely]] {
    return;
  }
  const std::lock_guard held(mutex_);
  if (stopping_) refuse_work(owner_);
  if (started_ == 0 && parking_.recruit()) start_worker();
}

dispatcher_statistics cpu_pool::engine::statistics() noexcept {
  const std::lock_guard held(mutex_);
  dispatcher_statistics figures{.threads = stopping_ ? 0 : started_.load()};
  for (std::size_t i = 0; i != started_; ++i) {
    figures.steps += workers_[i]->steps.load(std::memory_order_relaxed);
    figures.steals += workers_[i]->steals.load(std::memory_order_relaxed);
    workers_[i]->awake.add_to(figures);
  }
  return figures;
}

void cpu_pool::engine::shutdown() noexcept {
  const std::lock_guard only_one(shutdown_mutex_);
  while (visitors_.load(std::memory_order_acquire) != 0) std::this_thread::yield();
  {
    const std::lock_guard held(mutex_);
    stopping_ = true;
    open_ = false;
    while (!sleepers_.empty()) {
      parking_.recruit_self();
      rouse(take_sleeper());
    }
  }
  for (std::size_t i = 0; i != started_; ++i) join_thread(workers_[i]->thread, owner_);
  while (visitors_.load(std::memory_order_acquire) != 0) std::this_thread::yield();
}

bool cpu_pool::engine::doze(worker& self) noexcept {
  if (!self.spin.crowded() || io_.is_open() || dozing_.exchange(true)) return false;
  const auto note = [&](void (time_awake::*change)(time_point)) {
    const std::lock_guard held(mutex_);
    (self.awake.*change)(steady::now());
  };
  if (shared_.empty() || !others_idle()) {
    note(&time_awake::fall_asleep);
    // While others keep running out of work, another pair of hands would only take their CPU.
    others_kept_up();
    while (!bell_->doze(longest_doze) && others_kept_up() && !io_.is_open()) continue;
    note(&time_awake::wake_up);
  }
  dozing_ = false;
  return true;
}

bool cpu_pool::engine::others_kept_up() noexcept {
  bool some = false;
  bool each = true;
  for (std::size_t i = 0; i != started_; ++i) {
    worker& other = *workers_[i];
    const std::uint64_t times = other.caught_up.load(std::memory_order_relaxed);
    const bool did = std::exchange(other.caught_up_before, times) != times;
    some = some || did;
    each = each && (did || (!other.has_steps() && !other.in_use()));
  }
  return some && each;
}

bool cpu_pool::engine::park(worker& self) noexcept {
  std::unique_lock held(mutex_);
  if (stopping_) return !shared_.empty();
  self.asleep = true;
  sleepers_.push_back(&self);
  parking_.become_idle();
  held.unlock();

  offers_wanted_ = true;
  parking::fence();
  const bool found = !shared_.empty() || steal(self, true);
  const time_point slept_at = steady::now();
  held.lock();
  const bool sleeps = !found && self.asleep;
  if (sleeps) self.awake.fall_asleep(slept_at);
  if (sleeps && claim_poller()) {
    wait_in_poller(self, held);
  } else if (sleeps) {
    self.roused.wait(held, [&] { return !self.asleep; });
  }
  if (sleeps) {
    const time_point woke_at = steady::now();
    self.awake.wake_up(woke_at);
    self.spin.slept(woke_at - slept_at, !self.asleep);
  }
  if (std::exchange(self.asleep, false)) {
    std::erase(sleepers_, &self);
    parking_.recruit_self();
  }
  return true;
}

void cpu_pool::engine::wait_in_poller(worker& self, std::unique_lock<std::mutex>& held) noexcept {
  self.in_poller = true;
  held.unlock();
  io_.wait_until(never);
  polling_ = false;
  held.lock();
  self.in_poller = false;
}

void cpu_pool::engine::announce_work() noexcept {
  parking::fence();
  if (parking_.needs_searcher() && work_is_waiting()) wake_one();
}

void cpu_pool::engine::notify() noexcept {
  if (parking_.needs_searcher()) wake_one();
}

void cpu_pool::engine::wake_one() noexcept {
  std::unique_lock held(mutex_);
  if (sleepers_.empty() && (stopping_ || (started_ != 0 && steady::now() < retry_at_))) return;
  if (!parking_.recruit()) return;
  if (!sleepers_.empty()) {
    worker& sleeper = take_sleeper();
    const bool in_poller = sleeper.in_poller;
    held.unlock();
    return in_poller ? io_.wake() : sleeper.roused.notify_one();
  }
  try {
    start_worker();
  } catch (...) {
    // The workers that there are will get to the work. `admit` has seen to it that there is one.
    retry_at_ = steady::now() + retry_interval;
  }
}

cpu_pool::engine::worker& cpu_pool::engine::take_sleeper() noexcept {
  if (sleepers_.back()->in_poller) std::swap(sleepers_.front(), sleepers_.back());
  worker& sleeper = *sleepers_.back();
  sleepers_.pop_back();
  sleeper.asleep = false;
  return sleeper;
}

void cpu_pool::engine::start_worker() {
  const std::size_t index = started_;
  try {
    workers_[index] = std::make_unique<worker>(*this, index);
    worker& added = *workers_[index];
    added.thread = start_thread(starter_, owner_.name() + "-" + std::to_string(index), [this, &added] {
      // Until `started_` counts this worker, nobody would look in its ring.
      {
        const std::lock_guard counted(mutex_);
        added.awake.wake_up();
      }
      work(added);
      const std::lock_guard held(mutex_);
      added.awake.fall_asleep();
    });
  } catch (...) {
    parking_.become_idle();
    throw;
  }
  started_ = index + 1;
  open_ = true;
}

}  // namespace heddle
