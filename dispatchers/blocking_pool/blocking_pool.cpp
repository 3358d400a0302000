#include <heddle/dispatchers/blocking_pool.hpp>

#include "../idle/time_awake.hpp"
#include "../threads/start_thread.hpp"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <utility>
#include <vector>

namespace heddle {

using namespace detail;

// Everything is under one mutex, which costs little beside a call that blocks.
class blocking_pool::engine {
 public:
  engine(blocking_pool& owner, blocking_pool_options options)
      : limit(options.threads != 0 ? options.threads : std::max<std::size_t>(64, usable_cpus())),
        owner_(owner),
        keep_alive_(options.keep_alive),
        starter_(std::move(options.start_thread)) {}

  void post(runnable& step) noexcept {
    const std::lock_guard held(mutex_);
    queue_.push_back(step);
    if (++queued_ <= on_their_way_) return;
    if (!idle_.empty()) return wake_latest();
    try {
      if (alive_ < limit) add_thread();
    } catch (...) {  // NOLINT(bugprone-empty-catch): the step waits for the thread that `admit` keeps.
    }
  }

  void admit() {
    const std::lock_guard held(mutex_);
    if (stopping_) refuse_work(owner_);
    if (alive_ == 0) add_thread();
    ++admitted_;
  }

  void release() noexcept {
    const std::lock_guard held(mutex_);
    if (--admitted_ == 0 && std::exchange(last_is_kept_, false) && !idle_.empty()) wake_latest();
  }

  bool retract(runnable& step) noexcept {
    const std::lock_guard held(mutex_);
    if (!step.linked()) return false;
    step.unlink();
    --queued_;
    return true;
  }

  void shutdown() noexcept {
    const std::lock_guard only_one(shutdown_mutex_);
    std::unique_lock held(mutex_);
    for (const auto& member : workers_) {
      if (member->thread.get_id() == std::this_thread::get_id()) join_thread(member->thread, owner_);
    }
    stopping_ = true;
    while (!idle_.empty()) wake_latest();
    all_retired_.wait(held, [&] { return alive_ == 0; });
    std::thread last = std::move(retired_);
    held.unlock();
    join_thread(last, owner_);
  }

  [[nodiscard]] dispatcher_statistics statistics() noexcept {
    const std::lock_guard held(mutex_);
    dispatcher_statistics figures{.threads = alive_, .steps = steps_};
    for (const auto& member : workers_) member->awake.add_to(figures);
    return figures;
  }

  const std::size_t limit;

 private:
  struct worker {
    std::thread thread;  // Empty while this number is free.
    std::condition_variable roused;
    bool idle = false;
    time_awake awake;
  };

  void add_thread() {
    const auto unused = std::find_if(workers_.begin(), workers_.end(), [](auto& at) { return !at->thread.joinable(); });
    const auto number = static_cast<std::size_t>(unused - workers_.begin());
    if (unused == workers_.end()) workers_.push_back(std::make_unique<worker>());
    idle_.reserve(workers_.capacity());
    worker& added = *workers_[number];
    const std::string suffix = owner_.traits().single_thread ? "" : "-" + std::to_string(number);
    added.thread = start_thread(starter_, owner_.name() + suffix, [this, &added] { work(added); });
    ++alive_;
    ++on_their_way_;
  }

  // The latest to fall idle, so that the threads that a lighter load does not need get to retire.
  void wake_latest() noexcept {
    worker& sleeper = *idle_.back();
    idle_.pop_back();
    sleeper.idle = false;
    ++on_their_way_;
    sleeper.roused.notify_one();
  }

  void work(worker& self) noexcept {
    std::unique_lock held(mutex_);
    do {
      --on_their_way_;
      self.awake.wake_up();
      while (runnable* step = queue_.pop_front()) {
        --queued_;
        held.unlock();
        step->run();
        held.lock();
        ++steps_;
      }
      self.awake.fall_asleep();
    } while (wait_for_work(self, held));

    // Each thread that retires joins the one before, so joining the last joins them all.
    std::thread previous = std::exchange(retired_, std::move(self.thread));
    if (--alive_ == 0) all_retired_.notify_all();
    held.unlock();
    if (previous.joinable()) previous.join();
  }

  /// Gives false if the thread should retire.
  bool wait_for_work(worker& self, std::unique_lock<std::mutex>& held) noexcept {
    const auto woken = [&] { return !self.idle; };
    self.idle = true;
    idle_.push_back(&self);
    if (!stopping_) {
      const time_point retires_at = time_after(time_point::clock::now(), keep_alive_);
      if (retires_at == never) self.roused.wait(held, woken);
      if (self.roused.wait_until(held, retires_at, woken)) return true;
    }
    // `post` cannot fail, so admitted work must not come to depend on a thread that has yet to be made.
    if (alive_ == 1 && admitted_ != 0) {
      last_is_kept_ = true;
      self.roused.wait(held, woken);
      return true;
    }
    std::erase(idle_, &self);
    return false;
  }

  blocking_pool& owner_;
  const duration keep_alive_;
  const thread_starter starter_;

  std::mutex mutex_;
  intrusive_list<runnable> queue_;
  std::size_t queued_ = 0;
  std::size_t admitted_ = 0;
  std::uint64_t steps_ = 0;
  std::vector<std::unique_ptr<worker>> workers_;
  std::vector<worker*> idle_;
  std::size_t alive_ = 0;
  std::size_t on_their_way_ = 0;  // Threads that have been started or woken, and have yet to look at the queue.
  std::thread retired_;
  bool last_is_kept_ = false;
  bool stopping_ = false;
  std::condition_variable all_retired_;
  std::mutex shutdown_mutex_;
};

blocking_pool::blocking_pool(blocking_pool_options options) : blocking_pool(std::move(options), {.retracts = true}) {}

blocking_pool::blocking_pool(blocking_pool_options options, dispatcher_traits traits)
    : dispatcher(options.name, traits), engine_(std::make_unique<engine>(*this, std::move(options))) {}

blocking_pool::~blocking_pool() { shutdown(); }

void blocking_pool::shutdown() noexcept {
  engine_->shutdown();
  stop_timer_thread();
}

std::size_t blocking_pool::size() const noexcept { return engine_->limit; }

dispatcher_statistics blocking_pool::statistics() const noexcept { return engine_->statistics(); }

void blocking_pool::post(runnable& step) noexcept { engine_->post(step); }

void blocking_pool::admit() { engine_->admit(); }

void blocking_pool::release() noexcept { engine_->release(); }

bool blocking_pool::retract(runnable& step) noexcept { return engine_->retract(step); }

single_thread::single_thread(std::string name, thread_starter start_thread)
    : blocking_pool({.threads = 1,
                     .keep_alive = duration::max(),
                     .name = std::move(name),
                     .start_thread = std::move(start_thread)},
                    {.single_thread = true, .retracts = true}) {}

}  // namespace heddle
