#include <heddle/dispatchers/cpu_pool.hpp>

#include <heddle/spare_work.hpp>

#include "../idle/adaptive_spin.hpp"
#include "../idle/doorbell.hpp"
#include "../idle/lazy_poller.hpp"
#include "../idle/time_awake.hpp"
#include "../threads/start_thread.hpp"
#include "parking.hpp"
#include "shared_queue.hpp"
#include "stealing_deque.hpp"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <utility>
#include <vector>

namespace heddle {

using namespace detail;

namespace {

using steady = std::chrono::steady_clock;

/// How often busy workers, between them, look for I/O.
constexpr duration poll_interval = std::chrono::microseconds(200);
/// A busy worker aims to look beyond its own queue this often, but reads the clock only every so many steps.
constexpr duration look_interval = std::chrono::microseconds(50);
constexpr unsigned longest_stride = 32;
constexpr duration longest_doze = std::chrono::microseconds(300);
/// How long the pool makes do with the threads it has, once the system has refused one.
constexpr duration retry_interval = std::chrono::milliseconds(100);

}  // namespace

class cpu_pool::engine {
 public:
  engine(cpu_pool& owner, std::size_t size, thread_starter starter)
      : owner_(owner), starter_(std::move(starter)), workers_(size), parking_(static_cast<std::uint32_t>(size)) {
    sleepers_.reserve(size);
  }

  [[nodiscard]] std::size_t size() const noexcept { return workers_.size(); }

  void post(runnable& step) noexcept {
    if (current != nullptr && &current->pool == this) return post_here(*current, step);
    // Whoever made the queue non-empty has it seen to, and its taker takes everything.
    if (shared_.arrivals.push_behind(step)) return;
    visitors_.fetch_add(1, std::memory_order_relaxed);
    static_cast<void>(shared_.arrivals.push(step));
    notify();
    if (dozing_ && others_idle()) doorbell::ring_soon(bell_);
    visitors_.fetch_sub(1, std::memory_order_release);
  }

  void admit() {
    if (open_.load(std::memory_order_acquire)) [[likely]] {
      return;
    }
    const std::lock_guard held(mutex_);
    if (stopping_) refuse_work(owner_);
    if (started_ == 0 && parking_.recruit()) start_worker();
  }

  poller& open_poller() {
    if (io_.is_open()) return io_.open();
    poller& opened = io_.open();
    if (started_ != 0) notify();
    return opened;
  }

  dispatcher_statistics statistics() noexcept {
    const std::lock_guard held(mutex_);
    dispatcher_statistics figures{.threads = stopping_ ? 0 : started_.load()};
    for (std::size_t i = 0; i != started_; ++i) {
      figures.steps += workers_[i]->steps.load(std::memory_order_relaxed);
      figures.steals += workers_[i]->steals.load(std::memory_order_relaxed);
      workers_[i]->awake.add_to(figures);
    }
    return figures;
  }

  void shutdown() noexcept {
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

 private:
  struct worker final : spare_work {
    worker(engine& of, std::size_t position) noexcept : spare_work(of.offers_wanted_), pool(of), index(position) {}
    void on_offer() noexcept override {
      pool.offers_wanted_ = false;
      pool.notify();
    }
    [[nodiscard]] bool has_steps() const noexcept { return ring.size() != 0 || polled.size() != 0; }

    engine& pool;
    const std::size_t index;
    std::thread thread;
    stealing_deque ring;
    stealing_deque polled;  // What it found ready while it was busy, which need not wait for all of `ring`.

    // The worker's own.
    alignas(64) runnable* running = nullptr;
    runnable* again = nullptr;  // The running step, if it has yielded. Nobody need be woken for that.
    bool looking = false;       // What it posts is work that it has found, and will answer for.
    bool overflowed = false;    // It posts to the shared queue, so as not to overtake what its ring had no room for.
    bool polling_while_busy = false;
    bool ran_polled = false;
    unsigned stride = 1;
    unsigned steps_left = 1;
    time_point looked_at;
    adaptive_spin spin;
    std::atomic<std::uint64_t> steps{0};  // Any thread may read these three.
    std::atomic<std::uint64_t> caught_up{0};
    std::atomic<std::uint64_t> steals{0};

    std::uint64_t caught_up_before = 0;  // For the worker that dozes.

    // Under the pool's mutex.
    std::condition_variable roused;
    bool asleep = false;
    bool in_poller = false;
    time_awake awake;
  };

  static inline constinit thread_local worker* current = nullptr;

  static void count(std::atomic<std::uint64_t>& own) noexcept {
    own.store(own.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  }

  // Running.

  void work(worker& self) noexcept {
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

  runnable* next_step(worker& self) noexcept {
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

  void post_here(worker& self, runnable& step) noexcept {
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

  bool take_shared(worker& self) noexcept {
    const std::size_t count = shared_.move_to(self.ring);
    self.spin.took(count);
    self.overflowed = self.overflowed && !shared_.empty();
    return count != 0;
  }

  /// Keeps a worker that always has steps of its own fair to the shared queue and to I/O.
  void look_around(worker& self) noexcept {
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

  // Searching.

  /// For a worker that counts as searching. Gives a step, with the worker counted as busy, or null at shutdown.
  runnable* search(worker& self) noexcept {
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

  /// Takes steps from another worker's ring, or else children of `when_all`. Unless `thorough`, it trusts hints.
  bool steal(worker& self, bool thorough) noexcept {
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

  /// Says whether it polled. One worker does at a time.
  bool poll() noexcept {
    if (!claim_poller()) return false;
    io_.poll();
    polling_ = false;
    return true;
  }

  bool claim_poller() noexcept { return io_.is_open() && !polling_.load() && !polling_.exchange(true); }

  /// Whether an idle worker would have anything to do: a step, an offer that nobody has looked at, or the polling.
  [[nodiscard]] bool work_is_waiting() const noexcept {
    if (!shared_.empty() || !offers_wanted_ || (io_.is_open() && !polling_)) return true;
    const auto end = workers_.begin() + static_cast<std::ptrdiff_t>(started_.load());
    return std::any_of(workers_.begin(), end, [](const auto& other) { return other->has_steps(); });
  }

  // Sleeping and waking.

  /// Where work comes thick and fast but no CPU is free to spin on, waking a worker for each step would cost more than
  /// the steps. So one worker stays a searcher, which spares everyone that, and only looks now and then. It is rung
  /// when no other is awake: by a loop, once that has run its own ready jobs. Says whether it dozed.
  bool doze(worker& self) noexcept {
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

  [[nodiscard]] bool others_idle() const noexcept { return parking_.idle() == size() - 1; }

  /// Whether, since the last call, some worker has run out of work, and so has each that now has work to give away.
  bool others_kept_up() noexcept {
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

  /// Sleeps, in the poller if nobody else is in it, until there may be work. Gives false at shutdown.
  bool park(worker& self) noexcept {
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

  void wait_in_poller(worker& self, std::unique_lock<std::mutex>& held) noexcept {
    self.in_poller = true;
    held.unlock();
    io_.wait_until(never);
    polling_ = false;
    held.lock();
    self.in_poller = false;
  }

  /// For a busy worker that has moved steps between queues, or left the poller.
  void announce_work() noexcept {
    parking::fence();
    if (parking_.needs_searcher() && work_is_waiting()) wake_one();
  }

  void notify() noexcept {
    if (parking_.needs_searcher()) wake_one();
  }

  void wake_one() noexcept {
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

  /// With the mutex held: the latest to fall asleep, whose cache is warmest, but the one in the poller last of all.
  worker& take_sleeper() noexcept {
    if (sleepers_.back()->in_poller) std::swap(sleepers_.front(), sleepers_.back());
    worker& sleeper = *sleepers_.back();
    sleepers_.pop_back();
    sleeper.asleep = false;
    return sleeper;
  }

  void rouse(worker& sleeper) noexcept { sleeper.in_poller ? io_.wake() : sleeper.roused.notify_one(); }

  /// With the mutex held, for a worker that has just been recruited.
  void start_worker() {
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

  cpu_pool& owner_;
  const thread_starter starter_;
  std::vector<std::unique_ptr<worker>> workers_;  // The first `started_` are there.
  std::atomic<std::size_t> started_{0};
  std::atomic<bool> open_{false};  // It has a worker, and is not shutting down.
  std::atomic<bool> offers_wanted_{true};
  std::atomic<bool> dozing_{false};
  const std::shared_ptr<doorbell> bell_ = std::make_shared<doorbell>();
  lazy_poller io_{false};

  shared_queue shared_;
  parking parking_;
  alignas(64) std::atomic<bool> polling_{false};
  std::atomic<time_point> polled_at_{};
  alignas(64) std::atomic<std::size_t> visitors_{0};  // Other threads that are still inside `post`.

  alignas(64) std::mutex mutex_;
  std::vector<worker*> sleepers_;
  time_point retry_at_;
  bool stopping_ = false;
  std::mutex shutdown_mutex_;
};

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
