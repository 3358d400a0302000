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
#include <asio/system_executor.hpp>

#include <concepts>
#include <exception>
#include <memory>
#include <mutex>
#include <system_error>
#include <utility>

namespace heddle {

/// Awaits an Asio coroutine, which runs on `executor`: by default on the task's `asio_dispatcher`, or else its loop.
/// If cancelled, the coroutine is sent `terminal` cancellation and is waited for; a result is still delivered.
template <class T>
auto from_asio(asio::awaitable<T> coroutine, const asio::any_io_executor& executor = detail::nearest_asio_executor()) {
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
  std::exception_ptr error = ended.failure();
  if (ended.cancelled()) error = std::make_exception_ptr(std::system_error(asio::error::operation_aborted));
  if constexpr (std::is_void_v<R>) {
    std::forward<Handler>(handler)(error);
  } else {
    std::forward<Handler>(handler)(error, ended.completed() ? std::move(ended.value()) : R());
  }
}

/// Makes an Asio handler into the `done` of `launch_then`.
template <class R, class Handler>
auto completion_for(Handler handler) {
  // This is what Asio gives for a handler with no executor. Posting to it would start a hidden pool of threads.
  if constexpr (std::same_as<asio::associated_executor_t<Handler>, asio::system_executor>) {
    return [kept = std::move(handler)](outcome<R> ended) mutable { call_asio_handler(std::move(kept), ended); };
  } else {
    auto executor = asio::prefer(asio::get_associated_executor(handler), asio::execution::outstanding_work.tracked);
    return [executor, kept = std::move(handler)](outcome<R> ended) mutable {
      asio::post(executor, [last = std::move(kept), how = std::move(ended)]() mutable {
        call_asio_handler(std::move(last), how);
      });
    };
  }
}

/// The job that a cancellation slot cancels. The launcher shares it with the slot, since the handler may run on another
/// thread, and use or destroy the signal, before the launch has returned.
class slot_target {
 public:
  void set(job launched) {
    const std::lock_guard held(mutex_);
    child_ = std::move(launched);
  }

  [[nodiscard]] job get() {
    const std::lock_guard held(mutex_);
    return child_;
  }

 private:
  std::mutex mutex_;
  job child_;
};

struct initiate_task {
  template <class Handler, class F>
  void operator()(Handler handler, scope* owner, F fn) const {
    std::shared_ptr<slot_target> target;
    if (auto slot = asio::get_associated_cancellation_slot(handler); slot.is_connected()) {
      target = std::make_shared<slot_target>();
      // Never cleared: that could race with the signal's owner, and cancelling a job that has ended does nothing.
      slot.assign([target](asio::cancellation_type_t type) {
        if ((type & asio::cancellation_type::terminal) != asio::cancellation_type::none) target->get().cancel();
      });
    }
    try {
      job launched = heddle::launch_then(*owner, std::move(fn), completion_for<call_result_t<F>>(std::move(handler)));
      if (target) target->set(std::move(launched));
    } catch (const closed_error&) {  // NOLINT(bugprone-empty-catch): the handler is told that it was aborted.
    }
  }
};

}  // namespace detail

/// For Asio code: launches `fn()` into `owner` as an operation with the signature `void(std::exception_ptr, R)`, as
/// `co_spawn` has. `terminal` cancellation cancels the job. If that is cancelled, or the scope is closed, the operation
/// ends with `operation_aborted`.
///
/// A handler with no executor of its own is called as `launch_then` calls `done`: on the scope's dispatcher, or inside
/// this call if the scope is cancelled or closed.
template <std::invocable F, class Token>
auto async_launch(scope& owner, F fn, Token&& token) {
  return asio::async_initiate<Token, typename detail::task_signature<call_result_t<F>>::type>(
      detail::initiate_task{}, token, &owner, std::move(fn));
}

}  // namespace heddle
