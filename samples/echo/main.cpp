// A TCP echo server whose connections are tasks on the CPU pool: heddle_echo [--port N]

#include <heddle/heddle.hpp>
#include <heddle/io/signals.hpp>
#include <heddle/io/tcp.hpp>

#include "../small_number.hpp"

#include <cstdio>
#include <exception>
#include <print>
#include <string_view>
#include <vector>

namespace io = heddle::io;
using namespace std::chrono_literals;

namespace {

// A client that goes away is no failure of the server, so errors are taken as values.
heddle::task<> echo(io::tcp_socket socket) {
  std::vector<char> room(65536);
  for (;;) {
    const auto [count, error] = co_await socket.read_some(room).no_throw();
    if (error || count == 0) co_return;
    if (!co_await socket.write_all({room.data(), count}).no_throw()) co_return;
  }
}

heddle::task<> accept_all(io::tcp_listener listener) {
  co_await heddle::with_supervisor([&](heddle::scope& connections) -> heddle::task<> {
    for (;;) {
      auto accepted = co_await listener.accept().no_throw();
      if (accepted) {
        connections.launch(echo, std::move(accepted.value));
      } else {
        co_await heddle::sleep_for(50ms);  // Out of descriptors: let some connections end.
      }
    }
  });
}

heddle::task<> serve(std::uint16_t port) {
  io::signal_set stop{SIGINT, SIGTERM};
  io::tcp_listener listener(io::endpoint::loopback(port));
  std::println("listening on {}", listener.local_endpoint().to_string());
  std::fflush(stdout);

  co_await heddle::with_scope([&](heddle::scope& s) -> heddle::task<> {
    s.launch_daemon(heddle::cpu, accept_all, std::move(listener));
    co_await stop.wait();
  });
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 1 && (argc != 3 || std::string_view(argv[1]) != "--port")) {
    std::println(stderr, "usage: heddle_echo [--port N], where N is up to 65535, and 0 picks a free port");
    return 2;
  }
  const std::uint16_t port = argc == 3 ? small_number(argv[2]) : 7000;
  heddle::run([port] { return serve(port); });
} catch (const std::exception& failure) {
  std::println(stderr, "{}", failure.what());
  return 1;
}
