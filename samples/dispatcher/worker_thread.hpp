#pragma once

#include <heddle/dispatcher.hpp>

#include <condition_variable>
#include <mutex>
#include <stop_token>
#include <string>
#include <thread>

/// A whole dispatcher: one thread and a queue. Timers, cancellation and scopes come with the base class.
class worker_thread final : public heddle::dispatcher {
 public:
  explicit worker_thread(const std::string& name) : dispatcher(name, {.single_thread = true}) {}

  void post(heddle::runnable& step) noexcept override {
    // Notifying under the lock keeps the step, and so our destructor, from running before this call is over.
    const std::lock_guard held(mutex_);
    queue_.push(step);
    posted_.notify_one();
  }

 private:
  void work(const std::stop_token& stop) {
    heddle::set_thread_name(name());
    std::unique_lock held(mutex_);
    while (posted_.wait(held, stop, [this] { return !queue_.empty(); })) {
      heddle::runnable* step = queue_.pop();
      held.unlock();
      step->run();
      held.lock();
    }
  }

  std::mutex mutex_;
  std::condition_variable_any posted_;
  heddle::run_queue queue_;
  std::jthread thread_{[this](const std::stop_token& stop) { work(stop); }};
};
