// What each adapter costs, beside the callback that it wraps.

#include <heddle/bridge/blocking_call.hpp>
#include <heddle/bridge/c_callback.hpp>
#include <heddle/bridge/future.hpp>
#include <heddle/dispatchers/asio_coroutines.hpp>
#include <heddle/heddle.hpp>

#include "harness.hpp"

#include <asio/detached.hpp>
#include <asio/local/connect_pair.hpp>
#include <asio/local/stream_protocol.hpp>
#include <asio/use_awaitable.hpp>

namespace {

using heddle::task;
using number = std::int64_t;
using socket_type = asio::local::stream_protocol::socket;

[[gnu::noinline]] void c_library(number value, void (*callback)(number, void*), void* data) { callback(value, data); }

/// Sums `co_await operation(i)` on a loop.
double awaiting(auto operation) {
  return bench::ns_per_operation([&](number n) {
    const number sum = heddle::run([&]() -> task<number> {
      number total = 0;
      for (number i = 0; i < n; ++i) total += co_await operation(i);
      co_return total;
    });
    bench::verify(sum == bench::sum_below(n), "sum");
  });
}

double raw_callback() {
  return bench::ns_per_operation([](number n) {
    number sum = 0;
    for (number i = 0; i < n; ++i)
      c_library(i, [](number value, void* to) { *static_cast<number*>(to) += value; }, &sum);
    bench::verify(sum == bench::sum_below(n), "sum");
  });
}

/// A byte goes one way and back, `n` times, in a coroutine of either library.
template <class Coroutine>
Coroutine bounce(socket_type& socket, bool serves, number n, auto token) {
  char byte = 0;
  for (number i = 0; i < n; ++i) {
    if (serves) co_await socket.async_write_some(asio::buffer(&byte, 1), token);
    co_await socket.async_read_some(asio::buffer(&byte, 1), token);
    if (!serves) co_await socket.async_write_some(asio::buffer(&byte, 1), token);
  }
}

template <class Coroutine>
Coroutine expire(asio::any_io_executor executor, number n, auto token) {
  asio::steady_timer timer(executor);
  for (number i = 0; i < n; ++i) co_await timer.async_wait(token);
}

double token_round_trip() {
  return bench::ns_per_operation([](number n) {
    heddle::run([n]() -> task<> {
      socket_type near(heddle::asio_executor());
      socket_type far(heddle::asio_executor());
      asio::local::connect_pair(near, far);
      co_await heddle::when_all(bounce<task<>>(near, true, n, heddle::use_task),
                                bounce<task<>>(far, false, n, heddle::use_task));
    });
  });
}

double awaitable_round_trip() {
  return bench::ns_per_operation([](number n) {
    asio::io_context context(1);
    socket_type near(context);
    socket_type far(context);
    asio::local::connect_pair(near, far);
    asio::co_spawn(context, bounce<asio::awaitable<void>>(near, true, n, asio::use_awaitable), asio::detached);
    asio::co_spawn(context, bounce<asio::awaitable<void>>(far, false, n, asio::use_awaitable), asio::detached);
    context.run();
  });
}

double token_timer() {
  return bench::ns_per_operation(
      [](number n) { heddle::run([n] { return expire<task<>>(heddle::asio_executor(), n, heddle::use_task); }); });
}

double awaitable_timer() {
  return bench::ns_per_operation([](number n) {
    asio::io_context context(1);
    asio::co_spawn(context, expire<asio::awaitable<void>>(context.get_executor(), n, asio::use_awaitable),
                   asio::detached);
    context.run();
  });
}

double future_from_plain_thread() {
  return bench::ns_per_operation([](number n) {
    heddle::runtime runtime;
    heddle::owned_scope tasks(runtime);
    number sum = 0;
    for (number i = 0; i < n; ++i) sum += heddle::launch_future(tasks, [i] { return i; }).get();
    runtime.shutdown();
    bench::verify(sum == bench::sum_below(n), "sum");
  });
}

auto through_continuation(number i) {
  return heddle::from_callback<number>([i](heddle::continuation<number> done) {
    c_library(i, [](number value, void* to) { static_cast<heddle::continuation<number>*>(to)->resume(value); }, &done);
  });
}

auto through_ticket(number i) {
  return heddle::from_c_callback<void(number, void*)>([i](auto callback, void* data) { c_library(i, callback, data); });
}

auto through_blocking_pool(number i) {
  return heddle::call_blocking([i](const std::stop_token& /*stop*/) { return i; });
}

}  // namespace

int main(int argc, char** argv) {
  return bench::run(argc, argv,
                    {{"from_callback", "ns", [] { return awaiting(through_continuation); }},
                     {"from_callback/raw", "ns", raw_callback},
                     {"from_c_callback", "ns", [] { return awaiting(through_ticket); }},
                     {"from_c_callback/raw", "ns", raw_callback},
                     {"call_blocking", "ns", [] { return awaiting(through_blocking_pool); }},
                     {"launch_future", "ns", future_from_plain_thread},
                     {"asio_round_trip", "ns", token_round_trip},
                     {"asio_round_trip/use_awaitable", "ns", awaitable_round_trip},
                     {"asio_timer", "ns", token_timer},
                     {"asio_timer/use_awaitable", "ns", awaitable_timer}});
}
