// /plaintext and /fanout on Asio's coroutines, with an idle timeout but no HTTP parser.

#include <utility>

#include <array>
#include <asio/awaitable.hpp>
#include <asio/co_spawn.hpp>
#include <asio/detached.hpp>
#include <asio/io_context.hpp>
#include <asio/ip/tcp.hpp>
#include <asio/post.hpp>
#include <asio/redirect_error.hpp>
#include <asio/steady_timer.hpp>
#include <asio/thread_pool.hpp>
#include <asio/use_awaitable.hpp>
#include <asio/write.hpp>
#include <cstdint>
#include <cstdio>
#include <memory>
#include <thread>

#include "canned_http.hpp"

namespace {

using namespace std::chrono_literals;
using asio::ip::tcp;
using steady = std::chrono::steady_clock;

// Naming the executor spares every operation the type-erased one.
using executor = asio::io_context::executor_type;
template <class T = void>
using task = asio::awaitable<T, executor>;
using timer = asio::basic_waitable_timer<steady, asio::wait_traits<steady>, executor>;
using stream = asio::basic_stream_socket<tcp, executor>;
constexpr asio::use_awaitable_t<executor> awaited;

std::uint32_t hash_block(std::uint32_t fill) {
  std::uint32_t hash = 2166136261U;
  for (int i = 0; i < 64; ++i) hash = (hash ^ fill) * 16777619U;
  return hash;
}

// One timer is both the deadline and the signal that the last child has finished.
task<std::string> fan_out(executor home) {
  static asio::thread_pool pool(std::thread::hardware_concurrency());
  struct gathering {
    timer deadline;
    std::uint64_t sum = 0;
    int pending = 3;
  };
  const auto children = std::make_shared<gathering>(gathering{timer(home, 1s)});
  for (std::uint32_t child = 0; child < 3; ++child) {
    asio::post(pool, [home, child, state = children]() mutable {
      asio::post(home, [hash = hash_block(child), parent = std::move(state)] {
        parent->sum += hash;
        if (--parent->pending == 0) parent->deadline.cancel();
      });
    });
  }
  asio::error_code finished;
  co_await children->deadline.async_wait(asio::redirect_error(awaited, finished));
  if (!finished) throw std::system_error(asio::error::make_error_code(asio::error::timed_out));
  co_return bench::canned_response(std::to_string(children->sum));
}

struct connection {
  stream socket;
  timer watchdog{socket.get_executor()};
  steady::time_point deadline = steady::now() + 60s;
};

// A request only moves the deadline, so the timer is armed once a minute.
task<> close_when_idle(std::shared_ptr<connection> peer) {
  while (peer->socket.is_open() && peer->deadline > steady::now()) {
    peer->watchdog.expires_at(peer->deadline);
    co_await peer->watchdog.async_wait(awaited);
  }
  peer->socket.close();
}

task<> serve(std::shared_ptr<connection> peer) {
  static const std::string hello = bench::canned_response("Hello, World!");
  std::array<char, 4096> input{};
  std::string output;
  asio::error_code ended;
  while (!ended) {
    const std::string_view requests(
        input.data(), co_await peer->socket.async_read_some(asio::buffer(input), asio::redirect_error(awaited, ended)));
    if (ended) break;
    peer->deadline = steady::now() + 60s;
    output.clear();
    if (requests.starts_with("GET /fanout")) {
      output = co_await fan_out(peer->socket.get_executor());
    } else {
      for (auto n = bench::count_requests(requests); n > 0; --n) output += hello;
    }
    co_await asio::async_write(peer->socket, asio::buffer(output), asio::redirect_error(awaited, ended));
  }
  peer->socket.close();
  peer->watchdog.cancel();
}

task<> accept_all(executor home, std::uint16_t port) {
  asio::basic_socket_acceptor<tcp, executor> listener(home, {asio::ip::address_v4::loopback(), port});
  for (;;) {
    const auto peer = std::make_shared<connection>(connection{stream(home)});
    co_await listener.async_accept(peer->socket, awaited);
    peer->socket.set_option(tcp::no_delay(true));
    peer->deadline = steady::now() + 60s;  // It was made before the wait to accept it.
    asio::co_spawn(home, serve(peer), asio::detached);
    asio::co_spawn(home, close_when_idle(peer), asio::detached);
  }
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) throw std::invalid_argument("usage: bench_asio_server --port N");
  asio::io_context context(1);
  asio::co_spawn(context, accept_all(context.get_executor(), static_cast<std::uint16_t>(std::stoi(argv[2]))),
                 [](const std::exception_ptr& failure) { std::rethrow_exception(failure); });
  context.run();
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
