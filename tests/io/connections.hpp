#pragma once

#include <heddle/heddle.hpp>
#include <heddle/io/tcp.hpp>

#include <doctest/doctest.h>

#include <sys/socket.h>

#include <array>
#include <cstdint>
#include <functional>
#include <random>
#include <string>

namespace io = heddle::io;
using heddle::scope;
using heddle::task;
using namespace std::chrono_literals;

using test_body = std::function<task<>()>;

inline void on_loop(const test_body& body) {
  heddle::run({.loops = 2, .cpu_threads = 3, .stall_warning = heddle::duration::max()}, body);
}

/// Time jumps whenever the loop is idle, so a timeout fires exactly when its block can get no further.
inline void in_virtual_time(const test_body& body) {
  heddle::virtual_clock clock;
  heddle::run({.clock = &clock}, body);
}

inline task<> within(heddle::context where, test_body body) {
  return heddle::with_context(std::move(where), std::move(body));
}

/// Runs `body` on a loop, on the CPU pool, and on the blocking pool, which has no poller.
inline void everywhere(const test_body& body) {
  for (const heddle::role where : {heddle::loop, heddle::cpu, heddle::blocking}) {
    CAPTURE(static_cast<int>(where));
    on_loop([&] { return within(where, body); });
  }
}

inline task<> together(test_body first, test_body second) {
  co_await heddle::with_scope([&](scope& s) {
    s.launch(first);
    s.launch(second);
  });
}

/// Says whether `body` was cut short.
inline task<bool> times_out(heddle::duration limit, test_body body) {
  try {
    co_await heddle::with_timeout(limit, body);
  } catch (const heddle::timeout_error&) {
    co_return true;
  }
  co_return false;
}

/// Launches `body`, and once it is waiting, calls `act` with its job and lets it end.
inline task<> once_parked(test_body body, std::function<void(heddle::job&)> act) {
  co_await heddle::with_scope([&](scope& s) -> task<> {
    heddle::job waiter = s.launch(body);
    while (waiter.state() != heddle::job_state::suspended && !waiter.done()) co_await heddle::yield();
    CHECK(!waiter.done());
    act(waiter);
    co_await waiter.join();
  });
}

struct connection {
  io::tcp_socket client;
  io::tcp_socket server;
};

inline task<connection> connect_pair(io::endpoint local = io::endpoint::loopback()) {
  io::tcp_listener listener(local);
  connection made;
  made.client = co_await io::tcp_socket::connect(listener.local_endpoint());
  made.server = co_await listener.accept();
  co_return made;
}

/// Makes writes short and frequent.
inline void shrink_send_buffer(const io::descriptor& socket) {
  const int size = 4096;
  REQUIRE(::setsockopt(socket.native_handle(), SOL_SOCKET, SO_SNDBUF, &size, sizeof size) == 0);
}

inline std::string noise(std::size_t size, std::uint32_t seed = 1) {
  std::minstd_rand random(seed);
  std::string made(size, '\0');
  for (char& byte : made) byte = static_cast<char>(random() >> 8U);
  return made;
}

inline task<std::string> read_text(io::byte_stream& source) {
  std::array<char, 256> room;
  const std::size_t count = co_await source.read_some(room);
  co_return std::string(room.data(), count);
}

inline task<std::string> read_all(io::byte_stream& source, std::size_t step = 8192) {
  std::string all;
  std::string room(step, '\0');
  while (const std::size_t count = co_await source.read_some(room)) all.append(room, 0, count);
  co_return all;
}
