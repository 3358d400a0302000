#pragma once

#include <heddle/callback.hpp>
#include <heddle/detail/launched_job.hpp>

#include <concepts>
#include <type_traits>
#include <utility>

namespace heddle {

/// The parent of jobs. It ends only when they all have. Its members are callable from any thread while it lasts.
///
/// Each way to launch takes a callable and its arguments, with a dispatcher or context first if the job is not to
/// inherit the scope's. The job keeps copies of them until it ends; pass `std::ref(x)` to lend instead. A child may
/// borrow what outlives the scope and what `make` gives, but not the locals of the scope's body.
/// A child launched into a cancelled scope never starts.
class scope {
 public:
  explicit scope(detail::scope_core& core) noexcept : core_(&core) {}
  scope(const scope&) = delete;
  scope& operator=(const scope&) = delete;
  ~scope() = default;

  /// Queues `fn(args...)` as a child job. On one thread, children start in launch order once the launcher waits.
  template <class... Call>
  job launch(Call&&... call) {
    return job(spawn<0>(detail::launch_mode::queued, std::forward<Call>(call)...));
  }

  /// As `launch`, but if the caller is a task on the child's dispatcher, the first step runs inside this call.
  template <class... Call>
  job launch_inline(Call&&... call) {
    return job(spawn<0>(detail::launch_mode::first_step_inline, std::forward<Call>(call)...));
  }

  /// As `launch`, for a helper that is cancelled once the body and all other children have ended.
  template <class... Call>
  job launch_daemon(Call&&... call) {
    return job(spawn<detail::job_core::daemon>(detail::launch_mode::queued, std::forward<Call>(call)...));
  }

  /// As `launch`, and gives a `deferred` to await for the result. A failure fails an ordinary scope, awaited or not.
  /// In a supervisor it goes to whoever awaits it, or to the error handler when the last handle is dropped unawaited.
  template <class... Call>
  auto async(Call&&... call) {
    return deferred(spawn<detail::job_core::keeps_result>(detail::launch_mode::queued, std::forward<Call>(call)...));
  }

  /// Launches a service as `fn(ready, args...)`, and waits until it calls `ready.resume(value)` on that
  /// `continuation<T>`. Gives the value, or for void the child's `job`. If the child ends first, it throws as awaiting
  /// a `deferred` would, or `dropped_continuation`. Cancelling the wait cancels the child.
  template <class T = void, class F, class... Args>
    requires detail::launchable<F, continuation<T>, Args...>
  task<std::conditional_t<std::is_void_v<T>, job, T>> start(context where, F fn, Args... args);

  template <class T = void, class F, class... Args>
    requires detail::launchable<F, continuation<T>, Args...>
  auto start(F fn, Args... args) {
    return start<T>(context(), std::move(fn), std::move(args)...);
  }

  /// Makes an object that lives until all children have ended. Objects are destroyed newest first.
  template <class T, class... Args>
    requires std::constructible_from<T, Args...>
  T& make(Args&&... args) {
    auto* made = new detail::scope_object_of<T>(std::in_place, std::forward<Args>(args)...);
    core_->keep(*made);
    return made->value;
  }

  /// Cancels the present children, and neither the body nor later ones.
  void cancel_children() noexcept { core_->cancel_children(); }

 protected:
  [[nodiscard]] detail::scope_core& core() const noexcept { return *core_; }

 private:
  template <std::uint8_t Traits, class First, class... Rest>
  auto* spawn(detail::launch_mode mode, First&& first, Rest&&... rest) {
    if constexpr (std::convertible_to<First, context>) {
      return spawn_in<Traits>(mode, detail::own_context{std::forward<First>(first)}, std::forward<Rest>(rest)...);
    } else {
      return spawn_in<Traits>(mode, detail::inherited_context{}, std::forward<First>(first),
                              std::forward<Rest>(rest)...);
    }
  }

  template <std::uint8_t Traits, class Context, class F, class... Args>
  auto* spawn_in(detail::launch_mode mode, Context where, F&& fn, Args&&... args) {
    if constexpr (detail::launchable<F, Args...>) {
      using result = detail::launch_result<F, Args...>;
      detail::job_with_result<result>* child =
          new detail::launched_job<result, Context, std::decay_t<F>, detail::kept<Args>...>(
              *core_, Traits, std::move(where), std::forward<F>(fn), std::forward<Args>(args)...);
      core_->launch(*child, mode);
      return child;
    } else {
      static_assert(!awaitable<F>,
                    "heddle: launch takes a callable, not a task: write s.launch(fetch, id), not s.launch(fetch(id))");
      static_assert(awaitable<F>,
                    "heddle: launch cannot call this with these arguments: check them, and pass std::ref(x) for a "
                    "parameter that is a reference to non-const");
      return static_cast<detail::job_with_result<void>*>(nullptr);
    }
  }

  detail::scope_core* core_;
};

template <class T, class F, class... Args>
  requires detail::launchable<F, continuation<T>, Args...>
task<std::conditional_t<std::is_void_v<T>, job, T>> scope::start(context where, F fn, Args... args) {
  deferred<detail::launch_result<F, continuation<T>, Args...>> child;
  auto launch_child = [&](continuation<T> ready) {
    child = async(std::move(where), std::move(fn), std::move(ready), std::move(args)...);
    return [&child] { child.cancel(); };
  };
  try {
    if constexpr (std::is_void_v<T>) {
      co_await from_callback<T>(launch_child);
      child.core()->give_up_result();
      co_return child;
    } else {
      co_return co_await from_callback<T>(launch_child);
    }
  } catch (const dropped_continuation&) {  // NOLINT(bugprone-empty-catch): how the child ends says more.
  }
  co_await std::move(child);
  throw dropped_continuation();
}

namespace detail {

template <class F>
decltype(auto) call_body(scope_core& core, scope& handle, F& fn) {
#ifndef NDEBUG
  using returned = std::invoke_result_t<F&, scope&>;
  core.watch_body(nullptr, __builtin_frame_address(0));
  if constexpr (is_task<returned>) {
    returned body = std::invoke(fn, handle);
    core.watch_body(body.address(), nullptr);
    return body;
  } else {
    return std::invoke(fn, handle);
  }
#else
  static_cast<void>(core);
  return std::invoke(fn, handle);
#endif
}

template <class F>
task<call_result_t<F, scope&>> run_scope(scope_kind kind, F fn) {
  scope_core core(kind);
  scope handle(core);
  auto body = [&]() -> decltype(auto) { return call_body(core, handle, fn); };
  auto result = co_await core.run(body);
  if (core.body_ended(result)) co_await take_step<step::drain>{};
  if (core.failure) std::rethrow_exception(core.failure);
  if (core.cut_short) co_await end_as_cancelled();
  co_return co_await std::move(result);
}

}  // namespace detail

/// Awaits `fn(scope&)` and all that it launches, and gives `fn`'s result.
///
/// The first failure, of the body or a child, cancels the rest and is thrown once all have ended. Later ones go to the
/// error handler. If cancelled, the children are too, and the body unwinds only after they have ended.
template <std::invocable<scope&> F>
task<call_result_t<F, scope&>> with_scope(F fn) {
  return detail::run_scope(detail::scope_kind::ordinary, std::move(fn));
}

/// As `with_scope`, but a child's failure goes to the error handler and cancels nothing. The body's still cancels all.
template <std::invocable<scope&> F>
task<call_result_t<F, scope&>> with_supervisor(F fn) {
  return detail::run_scope(detail::scope_kind::supervisor, std::move(fn));
}

}  // namespace heddle
