#include <heddle/dispatcher.hpp>

#include <heddle/detail/job_core.hpp>
#include <heddle/timer_wheel.hpp>

#include "thread.hpp"

#include <algorithm>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <thread>

namespace heddle {

/// Keeps the timers of a dispatcher that has none of its own. They fire even while all of its threads are busy.
class dispatcher::timer_thread {
 public:
  timer_thread() : thread_([this] { work(); }) {}
  timer_thread(const timer_thread&) = delete;
  timer_thread& operator=(const timer_thread&) = delete;

  ~timer_thread() {
    {
      const std::lock_guard held(mutex_);
      stopping_ = true;
    }
    changed_.notify_one();
    thread_.join();
  }

  void start(timer& alarm) {
    const std::lock_guard held(mutex_);
    wheel_.add(alarm);
    if (alarm.deadline < wakes_at_) {
      wakes_at_ = alarm.deadline;
      changed_.notify_one();
    }
  }

  bool stop(timer& alarm) noexcept {
    std::unique_lock held(mutex_);
    if (timer_wheel::remove(alarm)) return true;
    fired_.wait(held, [&] { return firing_ != &alarm; });
    return false;
  }

 private:
  void work() {
    set_thread_name("heddle-timer");
    std::unique_lock held(mutex_);
    intrusive_list<timer> due;
    while (!stopping_) {
      wakes_at_ = time_point::min();
      wheel_.collect(time_point::clock::now(), due);
      while ((firing_ = due.pop_front()) != nullptr) {
        timer& alarm = *firing_;
        held.unlock();
        alarm.fire();
        held.lock();
        fired_.notify_all();
      }
      if (stopping_) break;
      const time_point next = wakes_at_ = wheel_.next_due();
      if (next == never) {
        changed_.wait(held);
      } else {
        changed_.wait_until(held, next);
      }
    }
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::condition_variable fired_;
  timer_wheel wheel_;
  timer* firing_ = nullptr;
  time_point wakes_at_ = time_point::min();
  bool stopping_ = false;
  std::thread thread_;
};

dispatcher::dispatcher(std::string name, dispatcher_traits traits) : traits_(traits), name_(std::move(name)) {
  traits_.budget = std::clamp<std::int16_t>(traits_.budget, 0, 4000);
}

dispatcher::~dispatcher() { stop_timer_thread(); }

void dispatcher::stop_timer_thread() noexcept { delete timers_.exchange(nullptr); }

local_queue::local_queue(const dispatcher& owner, run_queue& queue) noexcept
    : outer_owner_(std::exchange(detail::local_thread().queue_owner, &owner)),
      outer_queue_(std::exchange(detail::local_thread().queue, &queue)) {}

local_queue::~local_queue() {
  detail::local_thread().queue_owner = outer_owner_;
  detail::local_thread().queue = outer_queue_;
}

time_point dispatcher::now() const noexcept { return time_point::clock::now(); }

void dispatcher::start_timer(timer& alarm) {
  timer_thread* timers = timers_.load();
  if (timers == nullptr) {
    auto made = std::make_unique<timer_thread>();
    if (timers_.compare_exchange_strong(timers, made.get())) timers = made.release();
  }
  timers->start(alarm);
}

bool dispatcher::stop_timer(timer& alarm) noexcept { return timers_.load()->stop(alarm); }

bool is_running_job(const runnable& step) noexcept { return detail::running_job() == &step; }

}  // namespace heddle
