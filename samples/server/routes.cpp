#include "routes.hpp"

#include <heddle/bridge/request_scope.hpp>
#include <heddle/heddle.hpp>
#include <heddle/http/events.hpp>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <string>
#include <thread>

namespace {

namespace http = heddle::http;
using namespace std::chrono_literals;
using heddle::task;

std::chrono::milliseconds span_of(const http::request& request) {
  return std::chrono::milliseconds(request.query().get<std::uint32_t>("ms"));
}

// A plain function, on whichever thread: the request's id comes from the context.
std::string where(const std::string& step) {
  return step + " " + heddle::thread_name() + " " + heddle::current_request()->id + "\n";
}

task<std::string> hops() {
  std::string lines = where("start");
  co_await heddle::sleep_for(1ms);
  lines += where("after_timer");
  lines += co_await heddle::with_context(heddle::cpu, [] { return where("cpu"); });
  lines += where("after_cpu");
  lines += co_await heddle::with_context(heddle::blocking, [] { return where("blocking"); });
  lines += where("after_blocking");

  std::jthread library;  // stands for a client library that calls back on a thread of its own
  co_await heddle::from_callback<void>(
      [&](heddle::continuation<void> done) { library = std::jthread([done]() mutable { done.resume(); }); });
  co_return lines + where("after_callback");
}

// Lives in a child's frame, so the count falls when the child ends, however it ends.
struct sleeper {
  sleeper() { ++alive; }
  sleeper(const sleeper&) = delete;
  sleeper& operator=(const sleeper&) = delete;
  ~sleeper() { --alive; }

  static inline std::atomic<long> alive = 0;
};

task<> doze(std::chrono::milliseconds span) {
  const sleeper counted;
  co_await heddle::sleep_for(span);
}

// The response is sent once the children of the request's scope have ended.
std::string sleep_children(http::request& request) {
  const auto span = span_of(request);
  const auto children = request.query().get<std::uint32_t>("children", 1);
  if (children > 1'000'000) throw http::bad_request("the parameter children must be at most 1000000");
  for (std::uint32_t i = 0; i < children; ++i) request.scope().launch(doze, span);
  return "slept\n";
}

void fail(http::request& request) {
  request.scope().launch(doze, 1min);
  request.scope().launch([] { throw std::runtime_error("this child fails on purpose"); });
}

task<std::string> spin(http::request& request) {
  co_await heddle::with_context(heddle::cpu, [span = span_of(request)] {
    for (const auto end = heddle::now() + span; heddle::now() < end;) heddle::throw_if_cancelled();
  });
  co_return "spun\n";
}

task<std::string> block(http::request& request) {
  co_await heddle::with_context(heddle::blocking, [span = span_of(request)] { std::this_thread::sleep_for(span); });
  co_return "blocked\n";
}

// Wrong on purpose: every other connection on this loop waits too.
std::string stall(http::request& request) {
  std::this_thread::sleep_for(span_of(request));
  return "stalled\n";
}

std::uint32_t hash_block(unsigned char fill) {
  std::array<unsigned char, 64> bytes{};
  bytes.fill(fill);
  std::uint32_t hash = 2166136261;  // FNV-1a
  for (const unsigned char byte : bytes) hash = (hash ^ byte) * 16777619;
  return hash;
}

task<std::uint32_t> hash_on_cpu(unsigned char fill) {
  return heddle::with_context(heddle::cpu, [fill] { return hash_block(fill); });
}

task<std::string> fan_out() {
  const auto [a, b, c] = co_await heddle::with_timeout(
      1s, [] { return heddle::when_all(hash_on_cpu(0), hash_on_cpu(1), hash_on_cpu(2)); });
  co_return std::to_string(std::uint64_t{a} + b + c);
}

task<http::response> echo(http::request& request) {
  http::response answer;
  answer.body = co_await request.body();
  // Not the request's own type: a browser would run an echoed page as this site's.
  answer.headers.set("Content-Type", "application/octet-stream");
  co_return answer;
}

http::response bytes(http::request& request) {
  const auto total = request.query().get<std::uint64_t>("n");
  return http::stream("application/octet-stream", [total](http::body_writer& out) -> task<> {
    static const std::string piece(std::size_t{32} * 1024, 'x');
    for (std::uint64_t left = total; left > 0;) {
      const std::string_view next(piece.data(), std::min<std::uint64_t>(left, piece.size()));
      co_await out.write(next);  // waits while the client is slow
      left -= next.size();
    }
  });
}

heddle::flow<http::event> ticks() {
  for (std::uint64_t count = 1;; ++count) {
    http::event tick{.data = "tick " + std::to_string(count), .id = std::to_string(count)};
    co_yield std::move(tick);
    co_await heddle::sleep_for(100ms);
  }
}

}  // namespace

http::router make_routes() {
  http::router routes;
  routes.get("/plaintext", [] { return "Hello, World!"; });
  routes.get("/hops", hops);
  routes.get("/sleep", sleep_children);
  routes.get("/fail", fail);
  routes.get("/stats", [] { return http::json("{\"sleepers\":" + std::to_string(sleeper::alive) + "}"); });
  routes.get("/spin", spin);
  routes.get("/block", block);
  routes.get("/stall", stall);
  routes.get("/fanout", fan_out);
  routes.post("/echo", echo);
  routes.get("/bytes", bytes);
  routes.get("/events", [] { return http::events(ticks()); });
  return routes;
}
