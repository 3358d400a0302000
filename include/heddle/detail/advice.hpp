#pragma once

// Overloads that only a mistaken call selects, so that the error names the fix and not a list of failed candidates.
// Their return types are deduced, which makes the assertion fire at the call, before any error that follows from it.

#include <heddle/awaitable.hpp>
#include <heddle/scope.hpp>

#include <concepts>

namespace heddle {
namespace detail {

template <class F>
concept not_a_body = !std::invocable<F>;

template <class F>
concept not_a_scope_body = !std::invocable<F, scope&>;

template <class F>
auto refuse_body() {
  static_assert(!awaitable<F>, "heddle: this takes a callable, not a task: write [&] { return fetch(id); }");
  static_assert(awaitable<F>, "heddle: this takes a callable with no parameters: write [&] { return fetch(id); }");
}

template <class F>
auto refuse_scope_body() {
  static_assert(std::invocable<F, scope&>,
                "heddle: a scope's body is a callable that takes the scope: write [&](heddle::scope& s) { ... }");
}

}  // namespace detail

// Only for an awaitable, since argument-dependent lookup offers this beside any `run` of the user's own.
auto run(awaitable auto fn) { return detail::refuse_body<decltype(fn)>(); }

auto non_cancellable(detail::not_a_body auto fn) { return detail::refuse_body<decltype(fn)>(); }
auto with_context(auto&& /*where*/, detail::not_a_body auto fn) { return detail::refuse_body<decltype(fn)>(); }
auto with_timeout(auto /*limit*/, detail::not_a_body auto fn) { return detail::refuse_body<decltype(fn)>(); }
auto with_deadline(auto /*moment*/, detail::not_a_body auto fn) { return detail::refuse_body<decltype(fn)>(); }
auto with_scope(detail::not_a_scope_body auto fn) { return detail::refuse_scope_body<decltype(fn)>(); }
auto with_supervisor(detail::not_a_scope_body auto fn) { return detail::refuse_scope_body<decltype(fn)>(); }

}  // namespace heddle
