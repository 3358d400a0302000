#pragma once

#include <heddle/biased_mutex.hpp>
#include <heddle/context.hpp>
#include <heddle/detail/frame.hpp>
#include <heddle/dispatcher.hpp>

#include <atomic>
#include <cstdint>
#include <exception>
#include <typeinfo>

namespace heddle {
class block;
class suspension;
}  // namespace heddle

namespace heddle::detail {

class nursery;
struct job_extras;
struct sibling;

enum class run_state : std::uint8_t {
  created,
  active,
  suspended,
  resuming,
  arriving,  ///< Resuming, on a dispatcher that it has just moved to.
  completed,
  failed,
  cancelled
};

/// What a job does once the coroutines on the thread's stack have returned to `job_core::run`.
enum class step : std::uint8_t {
  proceed,  ///< Resume `top`.
  start,    ///< Call the callable.
  wait,     ///< Park until `waiter` is settled.
  yield,    ///< Go to the back of the queue, then `check`.
  check,    ///< Unwind if cancelled, or else proceed.
  breathe,  ///< Go to the back of the queue, keeping the children of `when_all` that have not started.
  arrive,   ///< Move to the dispatcher of a block just entered.
  leave,    ///< Move back from the dispatcher of a block just left.
  drain,    ///< Park until the innermost block, a nursery, has no children.
  fail,     ///< Destroy `top`, which threw.
  unwind    ///< Destroy frames down to the nearest `block::run`.
};

enum class settlement : std::uint8_t { pending, completed, cancelled };

/// One line of execution: a stack of frames, a stack of blocks, and a place in its parent's list.
///
/// A coroutine that has to wait only writes down what for, and returns to `run`, which does the parking. So no other
/// thread can resume a frame that is still on this thread's stack.
///
/// Who may touch what:
/// - `top`, `waiter`, `next_step`, `hook_due`, `thread`, `budget`, `depth`, `forked`, and the frames: the thread that
///   runs the step. Others may read them with `lock` held while `state` is `suspended`, and the inspector also while
///   the job is queued.
/// - `innermost`, `ambient`, and each block's links: written by the running thread with `lock` held, so it reads
///   freely.
/// - `marked`, `handles`, `extras`, each block's cancellation, each nursery's children: under `lock`.
/// - `cancelled`, `settled`: written under `lock`, read anywhere.
/// - `state`: goes to and from `suspended`, and to an end, under `lock`. Whoever takes it from `suspended` posts the
///   job.
/// - The sibling links: under the parent's `lock`.
/// - `parent`, `traits`: fixed before launch. `origin`: set in the first step.
///
/// Locks are taken from parent to child. Nothing is posted, and no user's code runs, with one held, except `post` and
/// `retract` of a dispatcher that retracts. `ambient` is never followed once the job has ended.
class job_core : public runnable, public list_node<sibling>, public pooled_object {
 public:
  /// Bits of `traits`.
  enum trait : std::uint8_t {
    keeps_result = 1,  ///< Made by `async`.
    daemon = 2,
    admitted = 4,      ///< Owes its dispatcher a `release`.
    has_callable = 8,  ///< `drop_callable` has something to do.
    has_remains = 16,  ///< `drop_context` or `drop_result` has something to do.
    borrows_body = 32  ///< Seen to point into the frame of its scope's body.
  };

  /// The top bit of `handles`: one of the memory's two owners, the handles and the parent's list, has let go.
  static constexpr std::uint32_t half_freed = 1U << 31;
  /// Budgets are counted in eighths, so that a fork can cost less than a wait.
  static constexpr int wait_cost = 8;
  /// How deep awaits nest on the thread's stack before the next one goes through `run`.
  static constexpr std::uint8_t max_depth = 64;

  job_core(const job_core&) = delete;
  job_core& operator=(const job_core&) = delete;

  void run() noexcept final;
  void prefetch() noexcept final;
  [[nodiscard]] bool is_launch() const noexcept override { return state == run_state::created; }

  /// Makes `callee` the top frame, and runs it as a plain call until it ends or has to wait.
  void enter(frame& callee) noexcept {
    top = &callee;
    const std::uint8_t outer = depth;
    if (outer < max_depth) [[likely]] {
      depth = outer + 1;
      callee.handle().resume();
      depth = outer;
    }
  }

  /// Charges one operation, and says whether it may finish without going through `run`.
  [[nodiscard]] bool may_proceed() noexcept {
    budget = static_cast<std::int16_t>(budget - wait_cost);
    return budget >= 0 && !is_cancelled();
  }

  [[nodiscard]] bool is_cancelled() const noexcept { return cancelled.load(std::memory_order_acquire); }
  [[nodiscard]] bool has_ended() const noexcept {
    return state.load(std::memory_order_acquire) >= run_state::completed;
  }

  /// Says whether `operation` should start. If not, the job is about to unwind.
  bool begin_wait(suspension& operation, bool cancellable) noexcept {
    if (cancellable) {
      if (budget < 0) [[unlikely]] {
        ambient->where->on_budget_spent();
      }
      if (is_cancelled()) [[unlikely]] {
        next_step = step::unwind;
        return false;
      }
    }
    waiter = &operation;
    hook_due = cancellable;
    next_step = step::wait;
    settled.store(settlement::pending, std::memory_order_relaxed);
    return true;
  }

  /// Says whether the operation completed as it started, and the job may go on without passing through `run`.
  [[nodiscard]] bool wait_is_over() noexcept {
    if (settled.load(std::memory_order_acquire) != settlement::completed || budget < 0) return false;
    next_step = step::proceed;
    return true;
  }

  void settle(settlement how, bool run_here) noexcept;

  /// Takes the exception being handled as the failure of `top`.
  void fail() noexcept;

  void cancel() noexcept;
  void add_handle() noexcept;
  void drop_handle() noexcept;
  /// Says that nobody will await the result, so a failure need not wait for the last handle to be reported.
  void give_up_result();

  /// With `lock` held: claims a suspended job, which the caller must `post` after unlocking.
  [[nodiscard]] bool wake() noexcept {
    if (state.load(std::memory_order_relaxed) != run_state::suspended) return false;
    state.store(run_state::resuming, std::memory_order_relaxed);
    note_ready();
    return true;
  }

  /// Queues the job if its dispatcher has a `local_queue` on this thread. Unlike `post`, this is safe under a lock.
  [[nodiscard]] bool post_locally(thread_state& self) noexcept {
    if (ambient->where != self.queue_owner) return false;
    self.queue->push(*this);
    return true;
  }
  void post(thread_state& self) noexcept {
    if (!post_locally(self)) ambient->where->post(*this);
  }

  /// Posts a job that is new to its dispatcher.
  void post_arrival(thread_state& self) noexcept;
  /// Where a job that is new to its dispatcher can end if it is cancelled first, or null.
  [[nodiscard]] dispatcher* refuge() const noexcept;
  /// Ends a job that its scope did not take, and that so has its one handle alone.
  void end_unlaunched() noexcept;

  /// With `lock` held.
  job_extras& need_extras();

  [[nodiscard]] virtual const std::type_info& callable_type() const noexcept = 0;

  nursery* parent = nullptr;
  biased_mutex lock;
  block* innermost = nullptr;
  const detail::ambient* ambient = nullptr;
  frame* top = nullptr;
  suspension* waiter = nullptr;
  thread_state* thread = nullptr;
  job_extras* extras = nullptr;
  std::atomic<std::source_location> origin;  ///< The function that the job runs, if that is a task.
  std::atomic<std::uint32_t> handles{2};     ///< The job holds one itself until it ends.
  std::int16_t budget = 0;
  std::uint8_t depth = 0;
  std::uint8_t traits = 0;
  std::atomic<run_state> state{run_state::created};
  std::atomic<settlement> settled{settlement::pending};
  std::atomic<bool> cancelled{false};  ///< Whether the innermost block is, or with none, the job.
  step next_step = step::start;
  bool marked = false;    ///< Whether the job as a whole is cancelled, shielded or not.
  bool hook_due = false;  ///< Whether cancellation has yet to be put to `waiter`.
  bool forked = false;    ///< Whether there may be children of `when_all` that nobody has started.

 protected:
  job_core() = default;
  virtual ~job_core() {
    if (extras != nullptr) delete_extras();
  }
  void delete_extras() noexcept;

  /// Calls the callable, and leaves its task, if it made one, in `top`.
  virtual void start() = 0;
  virtual void drop_callable() noexcept {}
  virtual void drop_context() noexcept {}
  virtual void drop_result() noexcept {}

 private:
  void run_carefully(job_core* outer, run_state before) noexcept;
  void advance() noexcept;
  void advance_briefly() noexcept;
  /// Suspends the job unless its wait has news, and says whether it did.
  bool park() noexcept;
  // The rest that give a bool say whether the step goes on. After false, the job may be running elsewhere, or gone.
  bool take_next_step() noexcept;
  bool give_way() noexcept;
  bool take_rare_step() noexcept;
  bool begin() noexcept;
  bool await_settlement() noexcept;
  bool drain() noexcept;
  bool unwind() noexcept;
  bool frames_ended(run_state how, std::source_location where) noexcept;
  void requeue() noexcept;
  void note_ready() const noexcept {
    if (observer_of_all.load(std::memory_order_relaxed) != nullptr) [[unlikely]] {
      announce_rarely(*this);
    }
  }
  void finish(run_state how) noexcept;
  void finish_fully(run_state how) noexcept;
  std::uint32_t count_handles(std::int64_t change) noexcept;
  void last_handle_gone() noexcept;
  void last_handle_dropped() noexcept;
  void free_half() noexcept;
};

/// Throws the failure that a task has just left on this thread.
[[noreturn]] void rethrow_task_failure();

/// Throws `std::logic_error`.
[[noreturn]] void throw_misuse(const char* message);

}  // namespace heddle::detail
