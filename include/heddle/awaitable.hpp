#pragma once

#include <heddle/detail/foreign.hpp>
#include <heddle/quick_operation.hpp>
#include <heddle/suspension.hpp>

#include <concepts>
#include <type_traits>
#include <utility>

namespace heddle {
namespace detail {

/// The core's own awaitables make their awaiter from the frame that awaits them.
template <class A>
concept frame_aware = requires(A&& awaitable, frame& waiting) { std::forward<A>(awaitable).await_in(waiting); };

template <class A>
concept is_suspension = std::derived_from<std::remove_cvref_t<A>, suspension>;

template <class A>
concept is_quick = quick_operation<std::remove_reference_t<A>>;

template <class A>
concept leads_to_native =
    (has_member_co_await<A> || has_free_co_await<A>) &&
    (frame_aware<standard_awaiter_t<A>> || is_quick<standard_awaiter_t<A>> || is_suspension<standard_awaiter_t<A>>);

}  // namespace detail

/// What a task can `co_await`: a task, a `suspension`, a `quick_operation`, something whose `operator co_await` gives
/// one of those, or another library's awaitable.
template <class A>
concept awaitable = std::is_class_v<std::remove_cvref_t<A>> &&
                    (detail::frame_aware<A> || detail::is_quick<A> || detail::is_suspension<A> ||
                     detail::leads_to_native<A> || detail::standard_awaitable<A>);

namespace detail {

template <awaitable A>
[[gnu::always_inline]] inline auto make_awaiter(frame& waiting, A&& awaited) {
  if constexpr (frame_aware<A>) {
    return std::forward<A>(awaited).await_in(waiting);
  } else if constexpr (is_quick<A>) {
    return quick_awaiter<std::remove_reference_t<A>>(waiting, awaited);
  } else if constexpr (is_suspension<A>) {
    return suspension_awaiter<A&>(waiting, [&]() -> A& { return awaited; });
  } else if constexpr (!leads_to_native<A>) {
    return suspension_awaiter<foreign_wait<A>>(waiting, [&] { return foreign_wait<A>(std::forward<A>(awaited)); });
  } else if constexpr (is_suspension<standard_awaiter_t<A>>) {
    return suspension_awaiter<standard_awaiter_t<A>>(
        waiting, [&]() -> decltype(auto) { return standard_awaiter(std::forward<A>(awaited)); });
  } else {
    return make_awaiter(waiting, standard_awaiter(std::forward<A>(awaited)));
  }
}

/// An rvalue reference would outlive what it refers to, so a result is either a value or an lvalue reference.
template <class T>
using result_type = std::conditional_t<std::is_lvalue_reference_v<T>, T, std::remove_cvref_t<T>>;

}  // namespace detail

/// The type of `co_await a`.
template <awaitable A>
using await_result_t = detail::result_type<
    decltype(detail::make_awaiter(std::declval<detail::frame&>(), std::declval<A>()).await_resume())>;

/// An awaitable whose result is `T`.
template <class A, class T>
concept awaitable_of = awaitable<A> && std::same_as<await_result_t<A>, T>;

}  // namespace heddle
