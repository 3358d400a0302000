#include <heddle/dispatchers/event_loop.hpp>

#include <heddle/context.hpp>
#include <heddle/dispatchers/inbox.hpp>
#include <heddle/dispatchers/loop_observer.hpp>
#include <heddle/dispatchers/stall_watch.hpp>
#include <heddle/timer_wheel.hpp>

#include "../idle/adaptive_spin.hpp"
#include "../idle/doorbell.hpp"
#include "../idle/lazy_poller.hpp"
#include "../threads/start_thread.hpp"
#include "loop_pulse.hpp"
#include "stall_watcher.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <stdexcept>
#include <utility>

namespace heddle {

namespace {

constinit thread_local event_loop* running_loop = nullptr;

using steady = std::chrono::steady_clock;

/// How long ready jobs may keep timers and I/O waiting, as far as their steps are short.
constexpr duration poll_budget = std::chrono::microseconds(250);

}  // namespace

class event_loop::engine {
 public:
  explicit engine(loop_clock* replacement) : clock(replacement) {}
  engine(const engine&) = delete;
  engine& operator=(const engine&) = delete;
  // The loop may have woken for another reason, and run a step whose poster is still waking it.
  ~engine() {
    while (finished_wakes_.load(std::memory_order_acquire) != expected_wakes_) std::this_thread::yield();
  }

  [[nodiscard]] time_point now() const noexcept { return clock != nullptr ? clock->now() : steady::now(); }

  intrusive_list<phase_wait>& waiting_for(loop_phase phase) noexcept { return waiting_[std::to_underlying(phase)]; }

  void turn() {
    tell(&loop_observer::phase_began, loop_phase::timers);
    run_timers();
    tell(&loop_observer::phase_began, loop_phase::pending);
    run_phase(loop_phase::pending);
    tell(&loop_observer::phase_began, loop_phase::poll);
    poll();
    for (const loop_phase phase : {loop_phase::check, loop_phase::close}) {
      tell(&loop_observer::phase_began, phase);
      run_phase(phase);
    }
  }

  template <class Event, class... Details>
  void tell(Event event, Details... details) const noexcept {
    if (observer != nullptr) [[unlikely]] {
      (observer->*event)(details...);
    }
  }

  void add_timer(timer& alarm) noexcept {
    timers.add(alarm);
    tell(&loop_observer::queued, &alarm, loop_phase::timers, alarm.deadline);
  }

  /// The calling thread's time in `event_loop::run`.
  class tenure {
   public:
    tenure(event_loop& host, detail::stall_watcher* stalls) : of_(*host.engine_) {
      of_.pulse.running = true;
      of_.pulse.wake_up(steady::now());
      if (stalls != nullptr && of_.clock == nullptr) of_.watched_.emplace(*stalls, host, of_.pulse, of_.io);
      running_loop = &host;
    }
    tenure(const tenure&) = delete;
    tenure& operator=(const tenure&) = delete;
    ~tenure() {
      running_loop = nullptr;
      of_.watched_.reset();
      if (of_.pulse.awake()) of_.pulse.fall_asleep(steady::now());
      of_.pulse.running = false;
    }

   private:
    engine& of_;
  };

  void post_from_outside(runnable& step) noexcept {
    if (!inbox_.push(step)) return;
    io.wake();
    finished_wakes_.fetch_add(1, std::memory_order_release);
  }

  struct stop_request final : runnable {
    void run() noexcept override {
      received = true;
      posted = false;
    }
    std::atomic<bool> posted = false;
    bool received = false;
  };

  run_queue ready;
  bool has_ticks = false;
  detail::loop_pulse pulse;
  loop_observer* observer = nullptr;
  loop_clock* const clock;
  stop_request stop;
  timer_wheel timers;
  detail::lazy_poller io;

 private:
  void call(timer& callback) noexcept {
    tell(&loop_observer::dequeued, &callback, true);
    callback.fire();
    pulse.count_step();
  }

  void drain_ticks() noexcept {
    if (has_ticks) [[unlikely]] {
      run_ticks();
    }
  }

  [[gnu::noinline]] void run_ticks() noexcept {
    do {
      for (const loop_phase queue : {loop_phase::next_tick, loop_phase::microtask}) {
        while (phase_wait* callback = waiting_for(queue).pop_front()) call(*callback);
      }
    } while (!waiting_for(loop_phase::next_tick).empty());
    has_ticks = false;
  }

  void run_timers() noexcept {
    if (timers.next_due() == never) return;
    intrusive_list<timer> due;
    timers.collect(now(), due);
    while (timer* alarm = due.pop_front()) {
      call(*alarm);
      drain_ticks();
    }
  }

  void run_phase(loop_phase phase) noexcept {
    intrusive_list<phase_wait> batch;
    batch.splice_back(waiting_for(phase));
    while (phase_wait* callback = batch.pop_front()) {
      call(*callback);
      drain_ticks();
    }
  }

  [[nodiscard]] bool has_work() noexcept {
    return !ready.empty() || !inbox_.empty() || stop.received ||
           std::any_of(waiting_.begin(), waiting_.end(), [](const auto& queue) { return !queue.empty(); });
  }

  void poll() {
    // Sleeping looks for I/O too, so a loop that is about to sleep spares itself the system call.
    const bool polled = has_work() || clock != nullptr || spin_.will_spin();
    if (polled) io.poll();
    pulse.next_turn(steady::now());
    const bool slept = !has_work() && idle();
    if (!polled && !slept) io.poll();
    drain_ticks();
    run_phase(loop_phase::poll);
    run_ready();
  }

  // The clock is read at doubling intervals, so that slow steps are noticed early and quick ones pay little for it.
  void run_ready() noexcept {
    const detail::doorbell::batch posts;
    inbox_.take(ready);
    time_point ends = never;
    for (unsigned stride = 4; !ready.empty(); stride = std::min(stride * 2, 256U)) {
      for (unsigned left = stride; left != 0; --left) {
        runnable* step = ready.pop();
        if (step == nullptr) return;
        step->run();
        pulse.count_step();
        drain_ticks();
      }
      // A replaced clock may stand still, and its user wants the same order on every run.
      if (clock != nullptr) {
        if (stride == 256) return;
      } else if (ends == never) {
        ends = steady::now() + poll_budget;
      } else if (steady::now() >= ends) {
        return;
      }
      inbox_.take(ready);
    }
  }

  /// Says whether it slept.
  bool idle() {
    tell(&loop_observer::went_idle);
    time_point deadline = timers.next_due();
    if (clock != nullptr) {
      if (deadline <= now() || clock->idle_until(deadline)) return false;
      deadline = never;
    }
    const auto glance = [this] { return !inbox_.empty(); };
    const auto search = [this] {
      io.poll();
      return has_work();
    };
    if (spin_.wait(glance, search) || !inbox_.fall_asleep()) return false;

    const time_point slept_at = steady::now();
    pulse.fall_asleep(slept_at);
    io.wait_until(deadline);
    const time_point woke_at = steady::now();
    pulse.wake_up(woke_at);
    if (watched_) watched_->woke();
    const bool by_post = inbox_.wake_up();
    if (by_post) ++expected_wakes_;
    spin_.slept(woke_at - slept_at, by_post);
    return true;
  }

  std::array<intrusive_list<phase_wait>, 7> waiting_;
  detail::adaptive_spin spin_;
  std::optional<detail::watched_loop> watched_;
  std::uint64_t expected_wakes_ = 0;
  std::atomic<std::uint64_t> finished_wakes_{0};
  inbox inbox_;
};

event_loop::event_loop(std::string name, loop_clock* clock)
    : dispatcher(std::move(name), {.single_thread = true, .is_loop = true}), engine_(std::make_unique<engine>(clock)) {}

event_loop::~event_loop() = default;

event_loop* event_loop::current() noexcept { return running_loop; }

void event_loop::run(stall_watch* stalls) {
  if (running_loop != nullptr || current_dispatcher() != nullptr) {
    throw std::logic_error("heddle: a loop cannot run inside a task or another loop: co_await the work instead");
  }
  const engine::tenure running(*this, stalls != nullptr ? stalls->watcher_.get() : nullptr);
  const local_queue direct(*this, engine_->ready);
  while (!std::exchange(engine_->stop.received, false)) engine_->turn();
}

void event_loop::stop() noexcept {
  if (!engine_->stop.posted.exchange(true)) post(engine_->stop);
}

loop_observer* event_loop::set_observer(loop_observer* observer) noexcept {
  return std::exchange(engine_->observer, observer);
}

void event_loop::post(runnable& step) noexcept {
  if (running_loop == this) [[likely]] {
    engine_->ready.push(step);
  } else {
    engine_->post_from_outside(step);
  }
}

void event_loop::admit() {
  if (closed_.load(std::memory_order_relaxed)) detail::refuse_work(*this);
}

time_point event_loop::now() const noexcept { return engine_->now(); }

void event_loop::start_timer(timer& alarm) { engine_->add_timer(alarm); }

bool event_loop::stop_timer(timer& alarm) noexcept {
  engine_->tell(&loop_observer::dequeued, &alarm, false);
  return timer_wheel::remove(alarm);
}

poller* event_loop::io_poller() { return &engine_->io.open(); }

dispatcher_statistics event_loop::statistics() const noexcept { return engine_->pulse.read(); }

void event_loop::phase_wait::start() {
  // A simulation's loops stand in for the one that runs them.
  if (running_loop == nullptr || !job_dispatcher().traits().is_loop) {
    throw std::logic_error(
        "heddle: only an event loop has phases: move there first, with with_context(heddle::loop, ...)");
  }
  engine& host = *running_loop->engine_;
  if (phase_ == loop_phase::timers) {
    deadline = time_after(host.now(), delay_);
    host.add_timer(*this);
  } else {
    host.waiting_for(phase_).push_back(*this);
    host.has_ticks = host.has_ticks || phase_ >= loop_phase::next_tick;
    host.tell(&loop_observer::queued, static_cast<timer*>(this), phase_, never);
  }
}

bool event_loop::phase_wait::cancel() noexcept {
  running_loop->engine_->tell(&loop_observer::dequeued, static_cast<timer*>(this), false);
  if (!timer_wheel::remove(*this)) list_node<phase_wait>::unlink();
  return true;
}

const char* event_loop::phase_wait::what() const noexcept {
  constexpr std::array names{"a timer",         "the pending phase",   "the poll phase",     "the check phase",
                             "the close phase", "the next-tick queue", "the microtask queue"};
  return names[std::to_underlying(phase_)];
}

void event_loop::phase_wait::fire() noexcept { cancel_requested() ? complete_cancelled() : complete_here(); }

}  // namespace heddle
