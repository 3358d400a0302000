#pragma once

#include <heddle/biased_mutex.hpp>

#include <atomic>

namespace heddle {

/// Lets the idle workers of a pool take children of `when_all` that a busy worker has yet to start.
/// A pool has one for each worker. Without it, those children still run, but only as their predecessors end or wait.
class spare_work {
 public:
  /// While `*wanted` is true, each new offer calls `on_offer`. A worker that sets it, and then finds nothing to `steal`
  /// from anyone, may sleep: no offer can fall between the two.
  explicit spare_work(const std::atomic<bool>& wanted) noexcept : wanted_(&wanted) {}
  spare_work(const spare_work&) = delete;
  spare_work& operator=(const spare_work&) = delete;

  /// Makes the calling thread offer its work here, until it calls `detach`.
  void attach() noexcept;
  static void detach() noexcept;

  /// A cheap, racy hint that `steal` may find something.
  [[nodiscard]] bool in_use() const noexcept { return job_.load(std::memory_order_relaxed) != nullptr; }

  /// Turns half of the oldest offer into a job, and posts that to its dispatcher from the calling thread.
  /// Says whether there was any.
  bool steal() noexcept;

  /// The core's side: the running job has children that it has not started.
  [[gnu::always_inline]] void offer(detail::job_core& job, detail::thread_state& self) noexcept {
    if (job_.load(std::memory_order_relaxed) != &job) show(&job, self);
    if (wanted_->load(std::memory_order_relaxed)) [[unlikely]] {
      on_offer();
    }
  }

  /// The core's side: once this returns, no thief is looking at the job that was shown before.
  void show(detail::job_core* job, detail::thread_state& self) noexcept;

 protected:
  ~spare_work() = default;

  /// Should wake an idle worker. Called on the busy one.
  virtual void on_offer() noexcept = 0;

 private:
  const std::atomic<bool>* wanted_;
  std::atomic<detail::job_core*> job_{nullptr};
  biased_mutex lock_;
};

}  // namespace heddle
