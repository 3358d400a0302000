#pragma once

#include <heddle/block.hpp>
#include <heddle/errors.hpp>
#include <heddle/failure.hpp>

#include <concepts>
#include <stop_token>
#include <utility>

namespace heddle {

/// Whether the current task will stop at its next wait. False under a shield, and outside a task.
[[nodiscard]] bool is_cancelled() noexcept;

/// For code that computes or blocks: throws `cancelled_error` if the current task is cancelled. Where that leaves a
/// task, or a function that heddle called, the work ends as cancelled, not as failed.
void throw_if_cancelled();

/// A token that is stopped when the current task's innermost block is cancelled. Its callbacks run inside `cancel()`.
[[nodiscard]] std::stop_token current_stop_token();

/// Unwinds here if the job is cancelled, and otherwise goes on, yielding only if the job has run for long.
[[nodiscard]] inline awaitable_of<void> auto cancellation_point() noexcept {
  struct point final : suspension {
    static bool try_now() noexcept { return true; }
    void start() noexcept { complete(); }
  };
  return point{};
}

/// Awaits `fn()`, out of reach of cancellation from outside and with no deadline. Timeouts and scopes inside still
/// work. If the job was cancelled meanwhile, it gets the result and stops at its next wait.
template <std::invocable F>
task<call_result_t<F>> non_cancellable(F fn) {
  const shield_block shield;
  co_return co_await heddle::invoke_task(fn);
}

namespace detail {

/// Throws a failure of the clean-up, unless that would hide one of the work.
void weigh_cleanup(const ending& work, const ending& cleanup);

template <class Release, class Resource>
decltype(auto) call_release(Release& release, Resource& resource, const ending& how) {
  if constexpr (std::invocable<Release&, Resource&, const ending&>) {
    return heddle::invoke_task(release, resource, how);
  } else {
    return heddle::invoke_task(release, resource);
  }
}

}  // namespace detail

/// Awaits `fn()`, and then `cleanup()` under a shield, whether `fn` completed, failed or was cancelled.
/// If both fail, `fn`'s failure is thrown and the other goes to the error handler.
template <std::invocable F, std::invocable Cleanup>
task<call_result_t<F>> finally(F fn, Cleanup cleanup) {
  block work;
  auto result = co_await work.run(fn);
  {
    shield_block shield;
    detail::weigh_cleanup(result, co_await shield.run(cleanup));
  }
  co_return co_await std::move(result);
}

/// Awaits `acquire()`, then `use(resource)`, and then, as `finally` would, `release(resource, how)`, where `how` is the
/// `ending` of `use` and may be left out. Cancelling `acquire` either leaves nothing acquired, or goes on to the
/// others.
template <std::invocable Acquire, std::invocable<call_result_t<Acquire>&> Use, class Release>
task<call_result_t<Use, call_result_t<Acquire>&>> bracket(Acquire acquire, Use use, Release release) {
  call_result_t<Acquire> resource = co_await heddle::invoke_task(acquire);
  block work;
  auto result = co_await work.run(use, resource);
  {
    shield_block shield;
    auto give_back = [&] { return detail::call_release(release, resource, result); };
    detail::weigh_cleanup(result, co_await shield.run(give_back));
  }
  co_return co_await std::move(result);
}

}  // namespace heddle
