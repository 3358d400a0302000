// How the workers of the CPU pool run steps and search for more.

#include "engine.hpp"

#include <algorithm>

namespace heddle {

using namespace detail;

namespace {

using steady = std::chrono::steady_clock;

/// How often busy workers, between them, look for I/O.
constexpr duration poll_interval = std::chrono::microseconds(200);
/// A busy worker aims to look beyond its own queue this often, but reads the clock only every so many steps.
constexpr duration look_interval = std::chrono::microseconds(50);
constexpr unsigned longest_stride = 32;

}  // namespace

void cpu_pool::engine::post(runnable& step) noexcept {
  if (current != nullptr && &current->pool == this) return post_here(*current, step);
  // Whoever made the queue non-empty has it seen to, and its taker takes everything.
  if (shared_.arrivals.push_behind(step)) return;
  visitors_.fetch_add(1, std::memory_order_relaxed);
  static_cast<void>(shared_.arrivals.push(step));
  notify();
  if (dozing_ && others_idle()) doorbell::ring_soon(bell_);
  visitors_.fetch_sub(1, std::memory_order_release);
}

poller& cpu_pool::engine::open_poller() {
  if (io_.is_open()) return io_.open();
  poller& opened = io_.open();
  if (started_ != 0) notify();
  return opened;
}

void cpu_pool::engine::work(worker& self) noexcept {
  current = &self;
  self.attach();
  while (runnable* step = search(self)) {
    for (; step != nullptr; step = next_step(self)) {
      self.running = step;
      step->run();
      count(self.steps);
      self.running = nullptr;
      if (--self.steps_left == 0) look_around(self);
    }
    parking_.start_searching();
  }
  spare_work::detach();
  current = nullptr;
}

runnable* cpu_pool::engine::next_step(worker& self) noexcept {
  if (runnable* yielded = std::exchange(self.again, nullptr)) {
    if (!self.has_steps() && shared_.empty()) return yielded;
    if (self.ring.size() == 0) take_shared(self);
    post_here(self, *yielded);
  }
  // The two queues take turns, so that neither can starve the other.
  self.ran_polled = !self.ran_polled && self.polled.size() != 0;
  runnable* step = self.ran_polled ? self.polled.pop() : nullptr;
  if (step == nullptr) step = self.ring.pop();
  return step != nullptr ? step : self.polled.pop();
}

void cpu_pool::engine::post_here(worker& self, runnable& step) noexcept {
  // A job posts itself as the last thing in its step. Any other runnable may go on for long.
  if (&step == self.running && is_running_job(step)) {
    self.again = &step;
    return;
  }
  if (self.polling_while_busy && self.polled.push(step)) return;
  if (self.overflowed || !self.ring.push(step)) {
    self.overflowed = true;
    static_cast<void>(shared_.arrivals.push(step));
  }
  if (self.looking) return;
  parking::fence();
  notify();
}

bool cpu_pool::engine::take_shared(worker& self) noexcept {
  const std::size_t count = shared_.move_to(self.ring);
  self.spin.took(count);
  self.overflowed = self.overflowed && !shared_.empty();
  return count != 0;
}

void cpu_pool::engine::look_around(worker& self) noexcept {
  const time_point now = steady::now();
  const bool quick = now - std::exchange(self.looked_at, now) < look_interval;
  self.stride = quick ? std::min(self.stride * 2, longest_stride) : std::max(self.stride / 4, 1U);
  self.steps_left = self.stride;
  // With nothing of its own it is about to search anyway, unless the shared queue keeps it busy.
  if (!self.has_steps() && self.again == nullptr && shared_.empty()) return;

  bool found = take_shared(self);
  if (io_.is_open() && now - polled_at_.load(std::memory_order_relaxed) >= poll_interval) {
    polled_at_.store(now, std::memory_order_relaxed);
    self.looking = self.polling_while_busy = true;
    found = poll() || found;
    self.looking = self.polling_while_busy = false;
  }
  if (found) announce_work();
}

runnable* cpu_pool::engine::search(worker& self) noexcept {
  self.looking = true;
  const auto glance = [&] { return !shared_.empty(); };
  const auto find = [&] {
    return self.ring.size() != 0 || take_shared(self) || (poll() && self.ring.size() != 0) || steal(self, false);
  };
  if (!shared_.has_backlog()) {
    count(self.caught_up);
    self.spin.let_batch_gather();
  }
  runnable* step = nullptr;
  while ((step = self.ring.pop()) == nullptr) {
    if (find()) continue;
    if (parking_.searching() <= (size() + 1) / 2 && self.spin.wait(glance, find)) continue;
    if (doze(self)) {
      self.spin.waited(find());
      continue;
    }
    if (!park(self)) return nullptr;
  }
  self.looking = false;
  if (parking_.stop_searching() && work_is_waiting()) wake_one();
  return step;
}

bool cpu_pool::engine::steal(worker& self, bool thorough) noexcept {
  const std::size_t running = std::max(started_.load(), self.index + 1);
  const auto any_other = [&](auto take) {
    for (std::size_t offset = 1; offset != running; ++offset) {
      if (!take(*workers_[(self.index + offset) % running])) continue;
      count(self.steals);
      return true;
    }
    return false;
  };
  if (any_other([&](worker& victim) { return self.ring.steal_from(victim.polled); })) return true;
  if (any_other([&](worker& victim) { return self.ring.steal_from(victim.ring); })) return true;
  if (!any_other([&](worker& victim) { return (thorough || victim.in_use()) && victim.steal(); })) return false;
  offers_wanted_ = false;  // There may be more where that came from, so the next idle worker should look.
  return true;
}

bool cpu_pool::engine::poll() noexcept {
  if (!claim_poller()) return false;
  io_.poll();
  polling_ = false;
  return true;
}

bool cpu_pool::engine::work_is_waiting() const noexcept {
  if (!shared_.empty() || !offers_wanted_ || (io_.is_open() && !polling_)) return true;
  const auto end = workers_.begin() + static_cast<std::ptrdiff_t>(started_.load());
  return std::any_of(workers_.begin(), end, [](const auto& other) { return other->has_steps(); });
}

cpu_pool::cpu_pool(cpu_pool_options options)
    : dispatcher(std::move(options.name)),
      engine_(std::make_unique<engine>(*this, options.threads != 0 ? options.threads : usable_cpus(),
                                       std::move(options.start_thread))) {}

cpu_pool::~cpu_pool() { shutdown(); }

void cpu_pool::shutdown() noexcept {
  engine_->shutdown();
  stop_timer_thread();
}

std::size_t cpu_pool::size() const noexcept { return engine_->size(); }

void cpu_pool::post(runnable& step) noexcept { engine_->post(step); }

void cpu_pool::admit() { engine_->admit(); }

dispatcher_statistics cpu_pool::statistics() const noexcept { return engine_->statistics(); }

poller* cpu_pool::io_poller() { return &engine_->open_poller(); }

}  // namespace heddle
