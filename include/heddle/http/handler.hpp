#pragma once

#include <heddle/code_location.hpp>
#include <heddle/http/request.hpp>
#include <heddle/http/response.hpp>
#include <heddle/task.hpp>

#include <concepts>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <type_traits>
#include <utility>

namespace heddle::http {

/// What a handler may give: a `response`, a string (sent as plain text) or nothing (a 204).
template <class T>
concept handler_result = std::same_as<T, response> || std::is_void_v<T> || std::convertible_to<T, std::string_view>;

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

struct erased_handler {
  virtual ~erased_handler() = default;
  virtual task<response> call(request& incoming) const = 0;
  virtual bool call_plain(request& incoming, response& answer) const = 0;

  std::source_location made_at;
};

template <class Fn>
class handler_of final : public erased_handler {
  using result = typename handler_call<Fn>::value_type;

 public:
  handler_of(Fn fn, std::source_location where) : fn_(std::move(fn)) { made_at = where; }

  task<response> call(request& incoming) const override {
    if constexpr (std::same_as<decltype(call_handler(fn_, incoming)), task<response>>) {
      return call_handler(fn_, incoming);
    } else {
      return adapt(incoming);
    }
  }

  bool call_plain([[maybe_unused]] request& incoming, [[maybe_unused]] response& answer) const override {
    if constexpr (handler_call<Fn>::value) {
      return false;
    } else if constexpr (std::is_void_v<result>) {
      call_handler(fn_, incoming);
      answer.status = 204;
    } else if constexpr (std::same_as<result, response>) {
      answer = call_handler(fn_, incoming);
    } else if constexpr (std::same_as<result, std::string>) {
      answer.body = call_handler(fn_, incoming);
      header_text::refer(answer.headers, plain_text_type);
    } else {
      answer.body.append(call_handler(fn_, incoming));
      header_text::refer(answer.headers, plain_text_type);
    }
    return true;
  }

 private:
  task<response> adapt(request& incoming) const {
    if constexpr (!handler_call<Fn>::value) {
      co_await show_as(made_at);
      response answer;
      call_plain(incoming, answer);
      co_return answer;
    } else if constexpr (std::is_void_v<result>) {
      co_await call_handler(fn_, incoming);
      co_return response{.status = 204};
    } else {
      co_return text(std::string(co_await call_handler(fn_, incoming)));
    }
  }

  Fn fn_;
};

}  // namespace detail

/// A coroutine or plain function that takes a `request&`, or nothing, and gives a `handler_result`.
/// One object serves all requests on all loops at once, so it is called as const: a `mutable` lambda is not one.
template <class Fn>
concept handler_function = std::move_constructible<Fn> && handler_result<typename detail::handler_call<Fn>::value_type>;

/// Holds any `handler_function`. Copies share it.
class handler {
 public:
  /// Keeps `fn`, and so its captures, alive.
  template <class Fn>
    requires(!std::same_as<Fn, handler> && handler_function<Fn>)
  handler(Fn fn, std::source_location where = std::source_location::current())  // NOLINT(*-explicit-*)
      : held_(std::make_shared<const detail::handler_of<Fn>>(std::move(fn), where)) {}

  /// Runs it. Cancelling that cancels the handler.
  task<response> operator()(request& incoming) const { return held_->call(incoming); }

  /// If it is a plain function, runs it with no coroutine, fills in `answer`, which must be new, and gives true.
  bool answer_at_once(request& incoming, response& answer) const { return held_->call_plain(incoming, answer); }

  /// Where it was made. A plain function has no frame of its own, so that is what a stall warning points at.
  [[nodiscard]] std::source_location made_at() const noexcept { return held_->made_at; }

 private:
  std::shared_ptr<const detail::erased_handler> held_;
};

class next;

/// A coroutine around a handler. It may answer by itself, or `co_await next()` and change the response. A handler's
/// exception passes through it, and a streamed body is written after it has returned. It may take `next` by value or by
/// reference.
/// One object serves all requests on all loops at once.
using middleware = std::function<task<response>(request&, const next&)>;

/// What comes after a middleware: the ones added later, then the handler.
class next {
 public:
  /// Runs `rest` in order around `last`. All three must outlive the call.
  next(std::span<const middleware> rest, const handler& last, request& incoming)
      : rest_(rest), last_(&last), request_(&incoming) {}

  /// Runs them and gives their response. It may be called again, to retry. Cancelling it cancels them.
  task<response> operator()() const {
    return rest_.empty() ? (*last_)(*request_) : enter(rest_.front(), next(rest_.subspan(1), *last_, *request_));
  }

 private:
  // Its frame keeps `inner` for a middleware that only refers to it. Static, because `*this` may be a temporary.
  static task<response> enter(const middleware& around, next inner) {
    co_return co_await around(*inner.request_, inner);
  }

  std::span<const middleware> rest_;
  const handler* last_;
  request* request_;
};

}  // namespace heddle::http
