#pragma once

#include <heddle/dispatchers/cpu_pool.hpp>
#include <heddle/spare_work.hpp>

#include "../idle/adaptive_spin.hpp"
#include "../idle/doorbell.hpp"
#include "../idle/lazy_poller.hpp"
#include "../idle/time_awake.hpp"
#include "parking.hpp"
#include "shared_queue.hpp"
#include "stealing_deque.hpp"

#include <condition_variable>
#include <mutex>
#include <utility>
#include <vector>

namespace heddle {

class cpu_pool::engine {
 public:
  engine(cpu_pool& owner, std::size_t size, thread_starter starter)
      : owner_(owner), starter_(std::move(starter)), workers_(size), parking_(static_cast<std::uint32_t>(size)) {
    sleepers_.reserve(size);
  }

  [[nodiscard]] std::size_t size() const noexcept { return workers_.size(); }

  void post(runnable& step) noexcept;

  void admit();

  poller& open_poller();

  dispatcher_statistics statistics() noexcept;

  void shutdown() noexcept;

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
    detail::stealing_deque ring;
    detail::stealing_deque polled;  // What it found ready while it was busy, which need not wait for all of `ring`.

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
    detail::adaptive_spin spin;
    std::atomic<std::uint64_t> steps{0};  // Any thread may read these three.
    std::atomic<std::uint64_t> caught_up{0};
    std::atomic<std::uint64_t> steals{0};

    std::uint64_t caught_up_before = 0;  // For the worker that dozes.

    // Under the pool's mutex.
    std::condition_variable roused;
    bool asleep = false;
    bool in_poller = false;
    detail::time_awake awake;
  };

  static inline constinit thread_local worker* current = nullptr;

  static void count(std::atomic<std::uint64_t>& own) noexcept {
    own.store(own.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  }

  // Running.

  void work(worker& self) noexcept;

  runnable* next_step(worker& self) noexcept;

  void post_here(worker& self, runnable& step) noexcept;

  bool take_shared(worker& self) noexcept;

  /// Keeps a worker that always has steps of its own fair to the shared queue and to I/O.
  void look_around(worker& self) noexcept;

  // Searching.

  /// For a worker that counts as searching. Gives a step, with the worker counted as busy, or null at shutdown.
  runnable* search(worker& self) noexcept;

  /// Takes steps from another worker's ring, or else children of `when_all`. Unless `thorough`, it trusts hints.
  bool steal(worker& self, bool thorough) noexcept;

  /// Says whether it polled. One worker does at a time.
  bool poll() noexcept;

  bool claim_poller() noexcept { return io_.is_open() && !polling_.load() && !polling_.exchange(true); }

  /// Whether an idle worker would have anything to do: a step, an offer that nobody has looked at, or the polling.
  [[nodiscard]] bool work_is_waiting() const noexcept;

  // Sleeping and waking.

  /// Where work comes thick and fast but no CPU is free to spin on, waking a worker for each step would cost more than
  /// the steps. So one worker stays a searcher, which spares everyone that, and only looks now and then. It is rung
  /// when no other is awake: by a loop, once that has run its own ready jobs. Says whether it dozed.
  bool doze(worker& self) noexcept;

  [[nodiscard]] bool others_idle() const noexcept { return parking_.idle() == size() - 1; }

  /// Whether, since the last call, some worker has run out of work, and so has each that now has work to give away.
  bool others_kept_up() noexcept;

  /// Sleeps, in the poller if nobody else is in it, until there may be work. Gives false at shutdown.
  bool park(worker& self) noexcept;

  void wait_in_poller(worker& self, std::unique_lock<std::mutex>& held) noexcept;

  /// For a busy worker that has moved steps between queues, or left the poller.
  void announce_work() noexcept;

  void notify() noexcept;

  void wake_one() noexcept;

  /// With the mutex held: the latest to fall asleep, whose cache is warmest, but the one in the poller last of all.
  worker& take_sleeper() noexcept;

  void rouse(worker& sleeper) noexcept { sleeper.in_poller ? io_.wake() : sleeper.roused.notify_one(); }

  /// With the mutex held, for a worker that has just been recruited.
  void start_worker();

  cpu_pool& owner_;
  const thread_starter starter_;
  std::vector<std::unique_ptr<worker>> workers_;  // The first `started_` are there.
  std::atomic<std::size_t> started_{0};
  std::atomic<bool> open_{false};  // It has a worker, and is not shutting down.
  std::atomic<bool> offers_wanted_{true};
  std::atomic<bool> dozing_{false};
  const std::shared_ptr<detail::doorbell> bell_ = std::make_shared<detail::doorbell>();
  detail::lazy_poller io_;

  detail::shared_queue shared_;
  detail::parking parking_;
  alignas(64) std::atomic<bool> polling_{false};
  std::atomic<time_point> polled_at_{};
  alignas(64) std::atomic<std::size_t> visitors_{0};  // Other threads that are still inside `post`.

  alignas(64) std::mutex mutex_;
  std::vector<worker*> sleepers_;
  time_point retry_at_;
  bool stopping_ = false;
  std::mutex shutdown_mutex_;
};

}  // namespace heddle
