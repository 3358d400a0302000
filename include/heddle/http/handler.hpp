#pragma once

#include <heddle/http/request.hpp>
#include <heddle/http/response.hpp>
#include <heddle/task.hpp>

#include <concepts>
#include <functional>
#include <span>
#include <string>
#include <type_traits>
#include <utility>

namespace heddle::http {

/// What a handler may give: a `response`, a string (sent as plain text) or nothing (a 204).
template <class T>
concept handler_result = std::same_as<T, response> || std::is_void_v<T> || std::constructible_from<std::string, T>;

namespace detail {

template <class T>
struct task_result : std::false_type {
  using value_type = T;
};
template <class T>
struct task_result<task<T>> : std::true_type {
  using value_type = T;
};

template <class Fn>
  requires std::invocable<const Fn&, request&> || std::invocable<const Fn&>
decltype(auto) call_handler(const Fn& fn, request& incoming) {
  if constexpr (std::invocable<const Fn&, request&>) {
    return fn(incoming);
  } else {
    return fn();
  }
}

template <class Fn>
using handler_call =
    task_result<std::remove_cvref_t<decltype(call_handler(std::declval<Fn&>(), std::declval<request&>()))>>;

inline response to_response(response made) { return made; }
template <class Text>
  requires std::constructible_from<std::string, Text>
response to_response(Text&& body) {
  return text(std::string(std::forward<Text>(body)));
}

template <class Fn>
task<response> adapt_handler(const Fn& fn, request& incoming) {
  constexpr bool is_task = handler_call<Fn>::value;
  if constexpr (!std::is_void_v<typename handler_call<Fn>::value_type>) {
    if constexpr (is_task) {
      co_return to_response(co_await call_handler(fn, incoming));
    } else {
      co_return to_response(call_handler(fn, incoming));
    }
  } else {
    if constexpr (is_task) {
      co_await call_handler(fn, incoming);
    } else {
      call_handler(fn, incoming);
    }
    co_return response{.status = 204};
  }
}

}  // namespace detail

/// A coroutine or plain function that takes a `request&`, or nothing, and gives a `handler_result`.
/// One object serves all requests on all loops at once, so it is called as const: a `mutable` lambda is not one.
template <class Fn>
concept handler_function = std::copy_constructible<Fn> && handler_result<typename detail::handler_call<Fn>::value_type>;

/// Holds any `handler_function`.
class handler {
 public:
  /// Keeps `fn`, and so its captures, alive.
  template <class Fn>
    requires(!std::same_as<Fn, handler> && handler_function<Fn>)
  handler(Fn fn)  // NOLINT(*-explicit-*)
      : call_([held = std::move(fn)](request& incoming) {
          if constexpr (std::same_as<decltype(detail::call_handler(held, incoming)), task<response>>) {
            return detail::call_handler(held, incoming);
          } else {
            return detail::adapt_handler(held, incoming);
          }
        }) {}

  /// Runs it.
  task<response> operator()(request& incoming) const { return call_(incoming); }

 private:
  std::function<task<response>(request&)> call_;
};

class next;

/// A coroutine around a handler. It may answer by itself, or `co_await next()` and change the response. A handler's
/// exception passes through it, and a streamed body is written after it has returned.
/// One object serves all requests on all loops at once.
using middleware = std::function<task<response>(request&, next)>;

/// What comes after a middleware: the ones added later, then the handler.
class next {
 public:
  /// Runs `rest` in order around `last`. All three must outlive the call.
  next(std::span<const middleware> rest, const handler& last, request& incoming)
      : rest_(rest), last_(&last), request_(&incoming) {}

  /// Runs them and gives their response. It may be called again, to retry.
  task<response> operator()() const {
    return rest_.empty() ? (*last_)(*request_) : rest_.front()(*request_, next(rest_.subspan(1), *last_, *request_));
  }

 private:
  std::span<const middleware> rest_;
  const handler* last_;
  request* request_;
};

}  // namespace heddle::http
