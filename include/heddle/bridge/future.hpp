#pragma once

#include <heddle/bridge/launch_then.hpp>
#include <heddle/cancellation.hpp>
#include <heddle/with_context.hpp>

#include <chrono>
#include <concepts>
#include <future>
#include <utility>

namespace heddle {

/// For plain code: launches `fn()` into `owner`, and gives a future of its result. If the job is cancelled, the future
/// throws `cancelled_error`. Never wait for it on a thread that the job needs.
template <std::invocable F>
std::future<call_result_t<F>> launch_future(scope& owner, context where, F fn) {
  using result = call_result_t<F>;
  std::promise<result> promise;
  std::future<result> future = promise.get_future();
  heddle::launch_then(
      owner, std::move(where), std::move(fn), [kept = std::move(promise)](outcome<result> ended) mutable {
        if (!ended.completed()) {
          kept.set_exception(ended.failed() ? ended.failure() : std::make_exception_ptr(cancelled_error()));
        } else if constexpr (std::is_void_v<result>) {
          kept.set_value();
        } else {
          kept.set_value(std::forward<result>(ended.value()));
        }
      });
  return future;
}

template <std::invocable F>
std::future<call_result_t<F>> launch_future(scope& owner, F fn) {
  return heddle::launch_future(owner, context(), std::move(fn));
}

namespace detail {

template <class Future>
using future_result = decltype(std::declval<std::remove_reference_t<Future>&>().get());

/// `Future` is a reference if it is borrowed.
template <class Future>
task<std::conditional_t<std::is_const_v<std::remove_reference_t<future_result<Future>>>,
                        std::remove_cvref_t<future_result<Future>>, future_result<Future>>>
wait_for_future(Future future) {
  if (!future.valid()) throw std::future_error(std::future_errc::no_state);
  co_await cancellation_point();
  // A future tells nobody when it is ready, and nothing interrupts a wait for it.
  auto wait = [&future] {
    while (future.wait_for(std::chrono::milliseconds(10)) == std::future_status::timeout) throw_if_cancelled();
    future.wait();
  };
  if (future.wait_for(std::chrono::seconds(0)) != std::future_status::ready) co_await with_context(blocking, wait);
  co_return future.get();
}

}  // namespace detail

/// Awaits a `std::future` or `std::shared_future`. Unless it is ready, that takes a thread of the blocking pool.
///
/// If cancelled, it ends within 10 ms and leaves the future as it was. An lvalue is borrowed: pass a future of
/// `std::async` that way, since destroying one blocks until its function has returned.
template <class Future>
  requires requires(Future& future) {
    { future.wait_for(std::chrono::seconds(0)) } -> std::same_as<std::future_status>;
  }
auto from_future(Future&& future) {
  return detail::wait_for_future<Future>(std::forward<Future>(future));
}

}  // namespace heddle
