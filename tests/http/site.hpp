#pragma once

// A server on real sockets and a thread of its own, which a test speaks to byte by byte.

#include <doctest/doctest.h>

#include <heddle/bridge/request_scope.hpp>
#include <heddle/heddle.hpp>
#include <heddle/http/server.hpp>

#include <atomic>
#include <deque>
#include <mutex>
#include <semaphore>
#include <string>
#include <thread>

#include "raw_client.hpp"

namespace http_test {

namespace http = heddle::http;
using namespace std::chrono_literals;
using heddle::task;
using http::request;
using http::response;

inline std::string get(const std::string& target, const std::string& fields = "") {
  return "GET " + target + " HTTP/1.1\r\nHost: a\r\n" + fields + "\r\n";
}

inline std::string post(const std::string& target, const std::string& fields) {
  return "POST " + target + " HTTP/1.1\r\nHost: a\r\n" + fields + "\r\n";
}

inline const std::string chunked = "Transfer-Encoding: chunked\r\n";

// More than the kernel holds for a client that does not read.
inline constexpr std::size_t large = 20'000'000;

struct site {
  site() {
    routes.get("/hello", [] { return "hello"; });
    routes.get("/thread", heddle::thread_name);
    routes.post("/echo", [](request& r) { return r.body(); });
    routes.post("/ignore", [] { return "ignored"; });
    routes.get("/wait", [this] { return wait(); });
    routes.get("/large", [] { return std::string(large, 'x'); });
    routes.get("/slow", [this] {
      return http::stream("a/b", [this](http::body_writer& out) -> task<> {
        co_await out.write("a");
        co_await out.write(co_await wait());
      });
    });
    routes.get("/endless", [this] {
      return http::stream("text/plain", [this](http::body_writer& out) -> task<> {
        const noted_life life(*this);
        for (const std::string piece(10'000, 'x');;) co_await out.write(piece);
      });
    });
  }
  site(const site&) = delete;
  site& operator=(const site&) = delete;
  ~site() {
    if (server) server->drain();
  }

  // Starts the server on first use, so that a test can first add routes and change options.
  raw_client connect(const std::string& first_bytes = "") {
    if (!server) {
      server.emplace(std::move(routes), options);
      thread = std::jthread([this] {
        heddle::run({.on_error = [this](const auto&) { ++failures; }, .loops = loops}, [&] { return server->serve(); });
      });
    }
    raw_client client(server->port());
    client.send(first_bytes);
    return client;
  }

  struct noted_life {
    explicit noted_life(site& of) : owner(of) { owner.began.release(); }
    noted_life(const noted_life&) = delete;
    noted_life& operator=(const noted_life&) = delete;
    ~noted_life() { owner.ended.release(); }
    site& owner;
  };

  task<std::string> wait() {
    const noted_life life(*this);
    while (!released) co_await heddle::sleep_for(1ms);
    co_return "waited";
  }

  // Has each request's summary written down, for `next_summary`.
  void observe() {
    routes.on_finish([this](const request& r, const http::summary& how) {
      CHECK(r.id() == heddle::current_request()->id);
      const std::lock_guard held(mutex);
      summaries.emplace_back(r.peer_address() + " " + std::string(r.method()) + " " + std::string(r.path()) + " " +
                                 std::to_string(how.status) + (how.complete ? "" : " cut"),
                             how.body_size);
      summarised.release();
    });
  }

  std::pair<std::string, std::uint64_t> next_summary() {
    REQUIRE(happens(summarised));
    const std::lock_guard held(mutex);
    auto oldest = summaries.front();
    summaries.pop_front();
    return oldest;
  }

  static bool happens(std::counting_semaphore<>& signal) { return signal.try_acquire_for(60s); }

  http::router routes;
  http::server_options options{.limits = {.drain_grace = 0s}};
  std::size_t loops = 1;
  std::counting_semaphore<> began{0};
  std::counting_semaphore<> ended{0};
  std::counting_semaphore<> summarised{0};
  std::mutex mutex;
  std::deque<std::pair<std::string, std::uint64_t>> summaries;
  std::atomic<bool> released = false;
  std::atomic<int> failures = 0;
  std::optional<http::server> server;
  std::jthread thread;
};

}  // namespace http_test
