#pragma once

#include <heddle/block.hpp>
#include <heddle/task.hpp>

#include <concepts>
#include <coroutine>
#include <optional>
#include <utility>

namespace heddle {

/// What a `shortcut` may ask about the task that awaits it.
class await_site {
 public:
  explicit await_site(detail::job_core& running) noexcept : job_(&running) {}

  /// Whether the task runs in `region` itself, with no other block or job in between.
  [[nodiscard]] bool directly_in(const block& region) const noexcept { return job_->innermost == &region; }

  /// Charges the job for one operation. Gives false if it is cancelled or has run for long, and so must pass a
  /// `cancellation_point` first.
  [[nodiscard]] bool may_proceed() const noexcept { return job_->may_proceed(); }

 private:
  detail::job_core* job_;
};

namespace detail {

/// Calls `rest` from `caller`, and says whether it has ended. Out of line, so that the usual path stays short.
[[gnu::noinline]] inline bool call_rest(std::optional<task<>>& rest, frame& caller, result_slot<void>& done) {
  job_core& running = *caller.job;
  frame& callee = rest->release(running, &caller);
  done.clear();
  callee.result = &done;
  running.enter(callee);
  return running.top == &caller;
}

}  // namespace detail

/// An awaitable that is usually over after one plain call, and so needs no frame.
/// Awaiting it calls `begin(site)`, and then awaits the task that this gives, if it gives one.
template <std::invocable<await_site> Begin>
class [[nodiscard("this does nothing until it is awaited: write co_await before it")]] shortcut {
 public:
  explicit shortcut(Begin begin) : begin_(std::move(begin)) {}

  auto await_in(detail::frame& caller) { return awaiter{std::move(begin_), caller, {}}; }

 private:
  struct awaiter {
    [[gnu::always_inline]] bool await_ready() {
      // The task is either absent or handed to the job, which leaves a destructor nothing to do but take time.
      union undestroyed {
        ~undestroyed() {}  // NOLINT(modernize-use-equals-default)
        std::optional<task<>> rest;
      } given{begin(await_site(*caller.job))};
      done.set();
      if (given.rest) [[unlikely]] {
        return detail::call_rest(given.rest, caller, done);
      }
      return true;
    }

    void await_suspend(std::coroutine_handle<> /*caller*/) noexcept {}

    void await_resume() const {
      if (!done.filled()) [[unlikely]] {
        detail::rethrow_task_failure();
      }
    }

    Begin begin;
    detail::frame& caller;
    detail::result_slot<void> done;
  };

  Begin begin_;
};

}  // namespace heddle
