#pragma once

#include <heddle/bridge/launch_then.hpp>
#include <heddle/dispatchers/asio_dispatcher.hpp>
#include <heddle/dispatchers/asio_token.hpp>

#include <asio/associated_cancellation_slot.hpp>
#include <asio/associated_executor.hpp>
#include <asio/awaitable.hpp>
#include <asio/co_spawn.hpp>
#include <asio/execution/outstanding_work.hpp>
#include <asio/post.hpp>
#include <asio/prefer.hpp>

#include <concepts>
#include <exception>
#include <system_error>
#include <utility>

namespace heddle {

/// Awaits an Asio coroutine, which runs on `executor`, by default that of the current task's loop.
/// If cancelled, the coroutine is sent `terminal` cancellation and is waited for; a result is still delivered.
template <class T>
auto from_asio(asio::awaitable<T> coroutine, const asio::any_io_executor& executor = asio_executor()) {
  return asio::co_spawn(executor, std::move(coroutine), use_task);
}

namespace detail {

template <class R>
struct task_signature {
  using type = void(std::exception_ptr, R);
};
template <>
struct task_signature<void> {
  using type = void(std::exception_ptr);
};

template <class R, class Handler>
void call_asio_handler(Handler&& handler, outcome<R>& ended) {
  asio::get_associated_cancellation_slot(handler).clear();
  std::exception_ptr error = ended.failure();
  if (ended.cancelled()) error = std::make_exception_ptr(std::system_error(asio::error::operation_aborted));
  if constexpr (std::is_void_v<R>) {
    std::forward<Handler>(handler)(error);
  } else {
    std::forward<Handler>(handler)(error, ended.completed() ? std::move(ended.value()) : R());
  }
}

struct initiate_task {
  template <class Handler, class F>
  void operator()(Handler handler, scope* owner, F fn) const {
    using result = call_result_t<F>;
    auto slot = asio::get_associated_cancellation_slot(handler);
    job* child = nullptr;
    if (slot.is_connected()) child = &slot.template emplace<cancel_job>().child;

    auto executor = asio::prefer(asio::get_associated_executor(handler), asio::execution::outstanding_work.tracked);
    auto done = [executor, kept = std::move(handler)](outcome<result> ended) mutable {
      asio::post(executor, [last = std::move(kept), how = std::move(ended)]() mutable {
        call_asio_handler(std::move(last), how);
      });
    };
    try {
      job launched = heddle::launch_then(*owner, std::move(fn), std::move(done));
      // A handler with a slot runs on the caller's strand, so it cannot have cleared the slot yet.
      if (child != nullptr) *child = std::move(launched);
    } catch (const closed_error&) {  // NOLINT(bugprone-empty-catch): the handler is told that it was aborted.
    }
  }

  struct cancel_job {
    void operator()(asio::cancellation_type_t type) const {
      if ((type & asio::cancellation_type::terminal) != asio::cancellation_type::none) child.cancel();
    }
    job child;
  };
};

}  // namespace detail

/// For Asio code: launches `fn()` into `owner` as an operation with the signature `void(std::exception_ptr, R)`, as
/// `co_spawn` has. `terminal` cancellation cancels the job. If that is cancelled, or the scope is closed, the operation
/// ends with `operation_aborted`.
template <std::invocable F, class Token>
auto async_launch(scope& owner, F fn, Token&& token) {
  return asio::async_initiate<Token, typename detail::task_signature<call_result_t<F>>::type>(
      detail::initiate_task{}, token, &owner, std::move(fn));
}

}  // namespace heddle
