#pragma once

#include <heddle/clock.hpp>
#include <heddle/intrusive_list.hpp>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>

namespace heddle {

class poller;

/// One step of work that is ready. While it is posted, its links are the dispatcher's to use.
class runnable : public list_node<runnable> {
 public:
  /// Runs the step. The object may be gone, or posted again, by the time this returns.
  virtual void run() noexcept = 0;

  /// A hint, for a thread that has taken this from another and will run it soon, to fetch what it uses into the cache.
  virtual void prefetch() noexcept {}

  /// Whether this is the first step of a launched job. A single thread runs those in the order posted.
  [[nodiscard]] virtual bool is_launch() const noexcept { return false; }

 protected:
  runnable() = default;
  runnable(const runnable&) = default;
  ~runnable() = default;
};

/// A first-in, first-out queue of runnables. It never allocates, and is not thread-safe.
class run_queue {
 public:
  run_queue() = default;
  run_queue(const run_queue&) = delete;
  run_queue& operator=(const run_queue&) = delete;
  ~run_queue() = default;

  [[nodiscard]] bool empty() const noexcept { return first_ == nullptr; }

  void push(runnable& step) noexcept {
    step.next = nullptr;
    *end_ = &step;
    end_ = &step.next;
  }

  void push_front(runnable& step) noexcept {
    if (empty()) end_ = &step.next;
    step.next = std::exchange(first_, &step);
  }

  /// Takes the oldest, or gives null.
  runnable* pop() noexcept {
    list_node<runnable>* taken = first_;
    if (taken == nullptr) return nullptr;
    first_ = taken->next;
    if (first_ == nullptr) end_ = &first_;
    return static_cast<runnable*>(taken);
  }

  /// Moves all of `other` to the back of this queue.
  void splice_back(run_queue& other) noexcept {
    if (other.empty()) return;
    *end_ = std::exchange(other.first_, nullptr);
    end_ = std::exchange(other.end_, &other.first_);
  }

 private:
  list_node<runnable>* first_ = nullptr;
  list_node<runnable>** end_ = &first_;
};

/// Something to do at a moment. While it is started, its links are the dispatcher's to use.
class timer : public list_node<timer> {
 public:
  time_point deadline;

  /// Called once, at the deadline or later, outside any task and on a thread of the dispatcher's choice. It must not
  /// block. The object may be gone by the time this returns.
  virtual void fire() noexcept = 0;

 protected:
  timer() = default;
  timer(const timer&) = default;
  ~timer() = default;
};

/// What the core may assume about a dispatcher.
struct dispatcher_traits {
  /// Every step runs on one and the same thread. Jobs that stay there then need no atomic operations.
  bool single_thread = false;
  /// It is an event loop: work that leaves it for a pool comes back here when it asks for `heddle::loop`.
  bool is_loop = false;
  /// It implements `retract`. Its `post` must then not run the step, or complete any operation, inside the call.
  bool retracts = false;
  /// How many operations a step may complete without waiting before it has to yield, up to 4,000.
  /// With zero, every operation is a scheduling point.
  std::int16_t budget = 1024;
};

/// What a dispatcher can say about itself. What it does not measure is zero.
struct dispatcher_statistics {
  /// Threads that it has now.
  std::size_t threads = 0;
  /// Those of them that are not asleep.
  std::size_t busy_threads = 0;
  /// Steps and callbacks that it has run.
  std::uint64_t steps = 0;
  /// Times that one of its threads took work from another.
  std::uint64_t steals = 0;
  /// How long its threads have been awake, added up.
  duration busy_time{};
  /// On a loop, the longest that timers and I/O have had to wait for a turn in the last 15 seconds.
  duration lag{};
  /// On a loop, how long the present turn has lasted. Zero while it sleeps.
  duration turn_time{};
};

/// Decides where and when ready jobs run. `post` is all that a new dispatcher has to implement.
///
/// A dispatcher must outlive the jobs and blocks that run on it.
class dispatcher {
 public:
  dispatcher(const dispatcher&) = delete;
  dispatcher& operator=(const dispatcher&) = delete;
  virtual ~dispatcher();

  /// Arranges for `step.run()` to be called once, later. Called from any thread, and cannot refuse.
  ///
  /// Once the step is visible to another thread, it may run and its owner may destroy this dispatcher, while `post` has
  /// yet to return. So finish under a lock that the destructor takes, or touch nothing after publishing.
  virtual void post(runnable& step) noexcept = 0;

  /// Called before a job or block moves here from elsewhere. This is the place to start threads on demand, and to
  /// refuse work by throwing. Each call that returns is matched by one of `release`, when that work and its children
  /// are done.
  virtual void admit() {}
  virtual void release() noexcept {}

  /// Takes a posted step back out of the queue, if it is still there, so that cancelled work need not wait for its
  /// turn.
  virtual bool retract(runnable& /*step*/) noexcept { return false; }

  /// The monotonic clock of this dispatcher's timers.
  [[nodiscard]] virtual time_point now() const noexcept;

  /// Arranges for `alarm.fire()`. Called from a step on this dispatcher.
  /// By default one thread, started on demand, keeps this dispatcher's timers.
  virtual void start_timer(timer& alarm);

  /// Gives true if the timer had not fired, and now never will. Gives false once `fire` has returned.
  /// Called from a step on this dispatcher.
  virtual bool stop_timer(timer& alarm) noexcept;

  /// What watches descriptors for the tasks on this dispatcher, or null if it has nothing of the kind.
  [[nodiscard]] virtual poller* io_poller() { return nullptr; }

  /// Called as a job with no budget left reaches an operation that can wait, before it looks for cancellation.
  virtual void on_budget_spent() noexcept {}

  /// Its figures, for metrics and task dumps. Called from any thread, and must answer even while steps are blocked.
  [[nodiscard]] virtual dispatcher_statistics statistics() const noexcept { return {}; }

  [[nodiscard]] const std::string& name() const noexcept { return name_; }
  [[nodiscard]] const dispatcher_traits& traits() const noexcept { return traits_; }

 protected:
  explicit dispatcher(std::string name, dispatcher_traits traits = {});

  /// Joins the thread that keeps the default timers, if there is one. No timer may be started.
  void stop_timer_thread() noexcept;

 private:
  class timer_thread;

  dispatcher_traits traits_;
  std::string name_;
  std::atomic<timer_thread*> timers_{nullptr};
};

/// Whether `step` is the job that the calling thread runs. A job that posts itself does so as its step ends.
[[nodiscard]] bool is_running_job(const runnable& step) noexcept;

/// While this lives, steps that the calling thread hands to `owner` go straight to the back of `queue`, with no call of
/// `post`. It is for a dispatcher with one thread, which looks at that queue before it sleeps.
class local_queue {
 public:
  local_queue(const dispatcher& owner, run_queue& queue) noexcept;
  local_queue(const local_queue&) = delete;
  local_queue& operator=(const local_queue&) = delete;
  ~local_queue();

 private:
  const dispatcher* outer_owner_;
  run_queue* outer_queue_;
};

/// Names the calling thread for debuggers and `top`. The system keeps the first 15 characters.
void set_thread_name(const std::string& name) noexcept;

/// The calling thread's name.
[[nodiscard]] std::string thread_name();

}  // namespace heddle
