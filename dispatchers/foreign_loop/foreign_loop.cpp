#include <heddle/dispatchers/foreign_loop.hpp>

#include <condition_variable>
#include <mutex>
#include <utility>

namespace heddle {

namespace {

/// How many steps one `run_pending` takes beyond those that were ready, before the loop gets a turn of its own.
constexpr std::size_t extra_steps = 64;

}  // namespace

struct foreign_loop::queue {
  std::mutex mutex;
  run_queue ready;
  std::size_t size = 0;
  bool woken = false;  // The loop owes a `run_pending`.
  bool detached = false;
  std::condition_variable posted;
};

foreign_loop::foreign_loop(std::string name, dispatcher_traits traits)
    : dispatcher(std::move(name), traits), queue_(std::make_unique<queue>()) {}

// Waits for a `post` whose step has already run.
foreign_loop::~foreign_loop() { detach(); }

void foreign_loop::signal() noexcept {
  if (queue_->detached) {
    queue_->posted.notify_one();
  } else if (!std::exchange(queue_->woken, true)) {
    wake();
  }
}

void foreign_loop::post(runnable& step) noexcept {
  const std::lock_guard held(queue_->mutex);
  queue_->ready.push(step);
  ++queue_->size;
  signal();
}

// Steps are taken one at a time, and a wake-up is outstanding whenever one runs with others behind it. That is what
// lets a nested loop get to them.
void foreign_loop::run_pending() noexcept {
  std::unique_lock held(queue_->mutex);
  queue_->woken = false;
  for (std::size_t left = queue_->size + extra_steps; left != 0 && queue_->size != 0; --left) {
    runnable& step = *queue_->ready.pop();
    if (--queue_->size != 0) signal();
    held.unlock();
    step.run();
    held.lock();
  }
}

void foreign_loop::detach() noexcept {
  const std::lock_guard held(queue_->mutex);
  queue_->detached = true;
}

void foreign_loop::turn_until_ended(const job& awaited, const std::function<void()>& turn) noexcept {
  // The news comes as a step, so that it wakes the loop, and is the last thing to touch this dispatcher.
  struct farewell final : job_listener, runnable {
    explicit farewell(foreign_loop& of) noexcept : host(of) {}
    void job_ended() noexcept override { host.post(*this); }
    void run() noexcept override { seen = true; }

    foreign_loop& host;
    bool seen = false;
  };

  farewell end(*this);
  if (!awaited.listen(end)) return run_pending();
  while (!end.seen) turn();
}

void foreign_loop::drain(const job& awaited) {
  detach();
  turn_until_ended(awaited, [this] {
    {
      std::unique_lock held(queue_->mutex);
      queue_->posted.wait(held, [this] { return queue_->size != 0; });
    }
    run_pending();
  });
}

}  // namespace heddle
