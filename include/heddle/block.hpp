#pragma once

#include <heddle/invoke.hpp>
#include <heddle/outcome.hpp>

#include <concepts>
#include <cstdint>
#include <tuple>
#include <utility>

namespace heddle {

namespace detail {

struct stop_request;

enum class block_kind : std::uint8_t { plain, shield, scope, fork, race };

/// A block as the job sees it. `job_core` says who may touch what.
struct block_state {
  job_core* on_job = nullptr;  ///< Null unless the block is on a job's stack.
  block* outer = nullptr;
  frame* catcher = nullptr;            ///< The frame inside `run`, at which unwinding stops.
  const ambient* inherited = nullptr;  ///< What was in force outside.
  stop_request* stop = nullptr;        ///< Behind the stop token, once someone asks for one.
  block_kind kind = block_kind::plain;
  bool cancelled = false;           ///< Directly, or from outside.
  bool cancelled_directly = false;  ///< And first.
  bool quiet = false;               ///< Cancelled, and no cancelled scope from here outward has children left.
};

template <class F, class... Args>
class block_run;

void discard(stop_request* unused) noexcept;

/// What a failed task has just left on this thread, or null.
std::exception_ptr take_failure(job_core& job) noexcept;

/// The exception being handled, or null if it only says that `job` is cancelled.
std::exception_ptr current_failure(job_core& job) noexcept;

}  // namespace detail

/// The one cancellable region. Timeouts, shields, scopes and flows that stop early are all made of it.
///
/// Declare it as a local of a task. Until it is destroyed, all that the task awaits is inside it, and is cancelled if
/// the block is, or if anything around the block is. `run` is where that cancellation stops.
class block : private detail::block_state {
 public:
  /// Throws `std::logic_error` outside a task.
  block();
  block(const block&) = delete;
  block& operator=(const block&) = delete;
  ~block() {
    if (on_job != nullptr) leave();
  }

  /// Cancels what is inside. Callable from any thread while the block lives; it runs none of the job's code.
  /// Gives false if the block was already cancelled, from here or from outside.
  bool cancel() noexcept;

  /// Whether a call of `cancel` gave true. If so, a cancelled outcome is this block's to handle. If not, pass it on.
  [[nodiscard]] bool was_cancelled_directly() noexcept;

  /// Whether the calling task runs inside this block, or in a job that descends from a scope inside it.
  [[nodiscard]] bool holds_current_task() const noexcept;

  /// Awaits `fn(args...)` and gives its `outcome`, whether it completed, failed or was cancelled. Await it at once, in
  /// the task that declared this block, with no later block alive. It borrows `fn` and the arguments.
  template <class F, class... Args>
    requires std::invocable<F&, Args...>
  [[nodiscard]] detail::block_run<std::remove_reference_t<F>, Args...> run(F&& fn, Args&&... args) noexcept {
    return {*this, fn, std::forward<Args>(args)...};
  }

  /// The core's side.
  detail::block_state& state() noexcept { return *this; }

 protected:
  /// Leaves it to the derived class to `enter`.
  explicit block(detail::block_kind of_kind) noexcept { kind = of_kind; }

  /// The job that the calling thread runs. Throws `std::logic_error` if there is none.
  static detail::job_core& running_job();

  /// `inside` is the context within the block.
  void enter(detail::job_core& host, const detail::ambient* inside) noexcept;
  void leave() noexcept;

  /// The same, with the job's lock held.
  void push(detail::job_core& host) noexcept {
    on_job = &host;
    outer = host.innermost;
    inherited = host.ambient;
    cancelled = host.cancelled.load(std::memory_order_relaxed);
    host.innermost = this;
  }
  void pop() noexcept {
    detail::job_core& host = *std::exchange(on_job, nullptr);
    host.innermost = detail::loaded_alone(outer);
    host.ambient = detail::loaded_alone(inherited);
    if (cancelled || kind == detail::block_kind::shield) {
      host.cancelled.store(outer != nullptr ? outer->cancelled : host.marked, std::memory_order_release);
    }
    if (stop != nullptr) [[unlikely]] {
      detail::discard(stop);
    }
  }
};

/// A block that no cancellation from outside reaches, and that has no deadline. Its own `cancel` still works.
class shield_block : public block {
 public:
  shield_block();

 private:
  detail::ambient inside_;
};

/// A block with the values of `changes` laid over the context. It never changes the dispatcher, and so serves plain
/// functions and destructors in a task, which cannot await `with_context`.
class values_block : public block {
 public:
  explicit values_block(const context& changes);
  values_block(const values_block&) = delete;
  values_block& operator=(const values_block&) = delete;
  ~values_block();

 private:
  context values_;
  detail::ambient inside_;
};

namespace detail {

template <class F, class... Args>
class block_run {
  using result = call_result_t<F, Args...>;

 public:
  block_run(block& region, F& fn, Args&&... args) noexcept
      : region_(region.state()), fn_(fn), args_(std::forward<Args>(args)...) {}

  auto await_in(frame& caller) && noexcept {
    region_.catcher = &caller;
    return awaiter{*this, {}};
  }

 private:
  struct awaiter {
    bool await_ready() noexcept {
      job_core& job = *run.region_.on_job;
      frame* caller = run.region_.catcher;
      try {
        frame* callee = std::apply(
            [&](Args&&... args) { return begin_call(job, caller, slot, run.fn_, std::forward<Args>(args)...); },
            std::move(run.args_));
        if (callee != nullptr) job.enter(*callee);
      } catch (...) {
        job.thread->failure = current_failure(job);
      }
      return job.top == caller;
    }

    void await_suspend(std::coroutine_handle<> /*caller*/) noexcept {}

    outcome<result> await_resume() {
      run.region_.catcher = nullptr;
      if (!slot.filled()) return {{}, take_failure(*run.region_.on_job)};
      // The caller may yet have to hop back, clean up or wait for children, so nothing is thrown at it.
      try {
        return {std::move(slot), nullptr};
      } catch (...) {
        return {{}, std::current_exception()};
      }
    }

    block_run& run;
    result_slot<result> slot;
  };

  block_state& region_;
  F& fn_;
  std::tuple<Args&&...> args_;
};

}  // namespace detail
}  // namespace heddle
