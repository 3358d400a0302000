#pragma once

#include <heddle/task.hpp>

#include <concepts>
#include <functional>
#include <type_traits>
#include <utility>

namespace heddle {
namespace detail {

template <class R>
struct awaited {
  using type = result_type<R>;
};
template <awaitable R>
struct awaited<R> {
  using type = await_result_t<R>;
};

template <class... Types>
struct type_list {};

// The parameters of a callable, where it has one signature. A member's object is listed as `int`: it is never
// converted.
template <class R, class... P>
type_list<P...> parameters(R (*)(P...));
template <class R, class C, class... P>
type_list<int, P...> parameters(R (C::*)(P...));
template <class R, class C, class... P>
type_list<int, P...> parameters(R (C::*)(P...) const);

template <class Parameter, class Argument>
inline constexpr bool needs_no_temporary =
    !std::is_reference_v<Parameter> ||
    std::is_convertible_v<std::remove_reference_t<Argument>*, std::remove_reference_t<Parameter>*>;

template <class... P, class... A>
consteval bool all_direct(type_list<P...> /*parameters*/, type_list<A...> /*arguments*/) {
  if constexpr (sizeof...(P) == sizeof...(A)) {
    return (needs_no_temporary<P, A> && ...);
  } else {
    return false;
  }
}

/// Whether the call surely binds no reference parameter to a temporary, as `f("text")` does for `const std::string&`.
/// An argument of type `void` stands for one that is itself a temporary.
template <class F, class... Args>
consteval bool calls_directly() {
  if constexpr (requires(F fn) { detail::parameters(fn); }) {
    return all_direct(decltype(detail::parameters(std::declval<F>())){}, type_list<Args...>{});
  } else if constexpr (requires { detail::parameters(&F::operator()); }) {
    return all_direct(decltype(detail::parameters(&F::operator())){}, type_list<int, Args...>{});
  } else {
    return false;
  }
}

}  // namespace detail

/// What calling `F` comes to: its result, awaited if that is awaitable.
template <class F, class... Args>
using call_result_t = typename detail::awaited<std::invoke_result_t<F&, Args...>>::type;

namespace detail {

template <class Class, class Member, class Object>
decltype(auto) object_of(Member Class::* /*member*/, Object&& object) {
  if constexpr (std::derived_from<std::remove_cvref_t<Object>, Class>) {
    return std::forward<Object>(object);
  } else {
    return *object;
  }
}

// These spell the call out inside the `co_await`, where temporaries live until it ends. Those of `std::invoke` would
// not.
template <class R, class F, class... Args>
task<R> call_in_frame(F& fn, Args&&... args) {
  using returned = std::invoke_result_t<F&, Args...>;
  if constexpr (requires { typename returned::made_by; }) {
    // An operation that borrows an argument has to know which objects die with the function that returns it.
    co_return co_await returned::made_by::call(fn, std::forward<Args>(args)...);
  } else if constexpr (awaitable<returned>) {
    co_return co_await fn(std::forward<Args>(args)...);
  } else {
    co_return std::invoke(fn, std::forward<Args>(args)...);
  }
}

template <class R, class F, class Object, class... Args>
task<R> call_member_in_frame(F& fn, Object&& object, Args&&... args) {
  co_return co_await (object_of(fn, std::forward<Object>(object)).*fn)(std::forward<Args>(args)...);
}

}  // namespace detail

/// Calls `fn(args...)`, which may give a task, another awaitable or a plain value, and gives a task for the result.
/// `fn` and the arguments are borrowed, and must outlive that task. Temporaries made for the call are kept alive.
/// Cancelling the task cancels what `fn` gave.
template <class F, class... Args>
  requires std::invocable<F&, Args...>
task<call_result_t<F, Args...>> invoke_task(F& fn, Args&&... args) {
  using returned = std::invoke_result_t<F&, Args...>;
  using result = call_result_t<F, Args...>;
  if constexpr (detail::is_task<returned> && detail::calls_directly<std::decay_t<F>, Args...>()) {
    return std::invoke(fn, std::forward<Args>(args)...);
  } else if constexpr (std::is_member_function_pointer_v<F> && awaitable<returned>) {
    return detail::call_member_in_frame<result>(fn, std::forward<Args>(args)...);
  } else {
    return detail::call_in_frame<result>(fn, std::forward<Args>(args)...);
  }
}

namespace detail {
void take_origin_from(const void* unstarted_frame) noexcept;
}

/// Gives `work` back, to run or cancel as ever. Logs and dumps then name the current job after it, not after a wrapper.
template <class T>
task<T> naming_job(task<T> work) noexcept {
  detail::take_origin_from(work.address());
  return work;
}

namespace detail {

/// Starts `fn(args...)` in `job`, for a result in `slot`. Gives the frame to run, or null if that was a plain function.
template <class R, class F, class... Args>
frame* begin_call(job_core& job, frame* caller, result_slot<R>& slot, F& fn, Args&&... args) {
  if constexpr (awaitable<std::invoke_result_t<F&, Args...>>) {
    frame& callee = heddle::invoke_task(fn, std::forward<Args>(args)...).release(job, caller);
    callee.result = &slot;
    return &callee;
  } else if constexpr (std::is_void_v<R>) {
    std::invoke(fn, std::forward<Args>(args)...);
    slot.set();
    return nullptr;
  } else {
    slot.set(std::invoke(fn, std::forward<Args>(args)...));
    return nullptr;
  }
}

}  // namespace detail
}  // namespace heddle
