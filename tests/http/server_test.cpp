// The server on real sockets. Each test runs one on a thread of its own, and speaks to it byte by byte.
#include <doctest/doctest.h>

#include <heddle/bridge/request_scope.hpp>
#include <heddle/heddle.hpp>
#include <heddle/http/server.hpp>

#include <atomic>
#include <deque>
#include <map>
#include <mutex>
#include <semaphore>
#include <string>
#include <thread>

#include "raw_client.hpp"

namespace {

namespace http = heddle::http;
using namespace std::chrono_literals;
using heddle::task;
using http::request;
using http::response;
using http_test::raw_client;

std::string get(const std::string& target, const std::string& fields = "") {
  return "GET " + target + " HTTP/1.1\r\nHost: a\r\n" + fields + "\r\n";
}

std::string post(const std::string& target, const std::string& fields) {
  return "POST " + target + " HTTP/1.1\r\nHost: a\r\n" + fields + "\r\n";
}

const std::string chunked = "Transfer-Encoding: chunked\r\n";

// More than the kernel holds for a client that does not read.
constexpr std::size_t large = 20'000'000;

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

TEST_CASE_FIXTURE(site, "a response is framed by the server, whatever its handler claims") {
  routes.get("/liar", [] {
    return response{200, {{"Content-Length", "99"}, {"Transfer-Encoding", "chunked"}, {"Date", "today"}}, "truth"};
  });
  routes.get("/empty", [] { return response{.status = 204, .body = "dropped"}; });
  routes.get("/bye", [] { return response{.headers = {{"Connection", "close"}}}; });
  auto client = connect(get("/liar") + get("/empty") + "HEAD /hello HTTP/1.1\r\nHost: a\r\n\r\n" + get("/bye"));
  CHECK(client.head() == "HTTP/1.1 200 OK\r\nDate: today\r\nContent-Length: 5\r\n\r\n");
  CHECK(client.take(5) == "truth");
  CHECK(client.head().find("Content-Length") == std::string::npos);
  CHECK(client.head().ends_with(" GMT\r\nContent-Length: 5\r\n\r\n"));
  CHECK(client.rest().ends_with("Content-Length: 0\r\nConnection: close\r\n\r\n"));
}

TEST_CASE_FIXTURE(site, "HTTP/1.0 gets no chunks, and a closed connection unless it asks otherwise") {
  routes.get("/stream", [] { return http::stream("a/b", [](http::body_writer& out) { return out.write("raw"); }); });
  CHECK(connect("GET /hello HTTP/1.0\r\n\r\n").rest().ends_with("Connection: close\r\n\r\nhello"));
  auto client = connect("GET /hello HTTP/1.0\r\nConnection: keep-alive\r\n\r\n");
  CHECK(client.take(client.head().ends_with("Connection: keep-alive\r\n\r\n") ? 5 : 0) == "hello");
  client.send("GET /stream HTTP/1.0\r\nConnection: keep-alive\r\n\r\n");
  CHECK(client.rest().ends_with(" GMT\r\nConnection: close\r\n\r\nraw"));
}

TEST_CASE_FIXTURE(site, "pipelined responses keep their order, and a slow one does not hold back those before it") {
  auto client = connect(get("/hello") + get("/wait") + post("/echo", "Content-Length: 2\r\n") + "hi" + get("/none"));
  CHECK(client.response() == "200 hello");
  released = true;
  CHECK(client.response() == "200 waited");
  CHECK(client.response() == "200 hi");
  CHECK(client.response() == "404 Not Found");
}

TEST_CASE_FIXTURE(site, "chunks and trailers travel both ways, even a byte at a time") {
  routes.post("/relay", [](request& r) {
    return http::stream("a/b", [&r](http::body_writer& out) -> task<> {
      // From the CPU pool, to show that reads and writes find their way to the connection's loop.
      co_await heddle::with_context(heddle::cpu, [&]() -> task<> { co_await out.write(co_await r.body()); });
      out.set_trailers(r.trailers());
    });
  });
  auto client = connect();
  for (const char c : post("/relay", chunked) + "2;x=y\r\nab\r\n1\r\nc\r\n0\r\nSum: 3\r\n\r\n") client.send({c});
  CHECK(client.head().ends_with(chunked + "\r\n"));
  CHECK(client.head() == "3\r\nabc\r\n0\r\nSum: 3\r\n\r\n");
}

TEST_CASE_FIXTURE(site, "100 Continue is sent when the handler asks for the body, and not otherwise") {
  const std::string expects = "Expect: 100-continue\r\nContent-Length: 2\r\n";
  auto client = connect(post("/echo", expects));
  CHECK(client.head() == "HTTP/1.1 100 Continue\r\n\r\n");
  client.send("hi" + post("/ignore", expects));
  CHECK(client.response() == "200 hi");
  CHECK(client.rest().ends_with("Connection: close\r\n\r\nignored"));
}

TEST_CASE_FIXTURE(site, "a body that the handler ignores is never taken for a request") {
  const std::string smuggled = get("/smuggled");
  auto client = connect(post("/ignore", "Content-Length: " + std::to_string(smuggled.size()) + "\r\n"));
  CHECK(client.response() == "200 ignored");
  client.send(smuggled + get("/hello"));
  CHECK(client.response() == "200 hello");

  client.send(post("/ignore", "Content-Length: 5000000\r\n") + std::string(5'000'000, 'x'));
  CHECK(client.rest().ends_with("Connection: close\r\n\r\nignored"));
}

TEST_CASE_FIXTURE(site, "malformed input gets a 400 after the responses before it, and closes that connection alone") {
  auto bystander = connect();
  for (const std::string& bad : {std::string("nonsense\r\n"), post("/echo", chunked + "Content-Length: 1\r\n"),
                                 post("/echo", chunked) + "zz\r\n"}) {
    auto client = connect(get("/hello") + bad + get("/hello"));
    CHECK(client.response() == "200 hello");
    CHECK(client.response().starts_with("400 "));
    CHECK(client.rest().empty());
  }
  bystander.send(get("/hello"));
  CHECK(bystander.response() == "200 hello");
  CHECK(failures == 0);
}

TEST_CASE_FIXTURE(site, "a stream that fails cannot be taken for a whole one") {
  routes.get("/broken", [] {
    return http::stream("a/b", [](http::body_writer& out) -> task<> {
      co_await out.write("part");
      throw std::runtime_error("broken");
    });
  });
  CHECK(connect(get("/broken")).rest().ends_with("\r\n\r\n4\r\npart\r\n"));
  CHECK(connect("GET /broken HTTP/1.0\r\n\r\n").rest().ends_with(raw_client::was_reset));
  CHECK(failures == 2);
}

TEST_CASE_FIXTURE(site, "a client that goes away cancels its request") {
  routes.post("/wait", [this] { return wait(); });
  routes.get("/quiet", [this] {
    return http::stream("a/b", [this](http::body_writer& out) -> task<> {
      co_await out.write("a");
      co_await wait();
    });
  });
  // Also with unread input behind the request, after the head was sent, and while a write waits.
  for (const std::string& bytes : {get("/wait"), get("/wait") + get("/hello"), get("/quiet"), get("/endless"),
                                   post("/wait", "Content-Length: 20000\r\n") + std::string(20'000, 'x')}) {
    CAPTURE(bytes.substr(0, 80));
    {
      auto client = connect(bytes);
      REQUIRE(happens(began));
      if (bytes == get("/quiet")) client.until("a\r\n");
    }
    REQUIRE(happens(ended));
  }
  CHECK(failures == 0);
}

TEST_CASE_FIXTURE(site, "a request knows its client's address, even after a reset") {
  observe();
  routes.get("/who", [](request& r) { return r.peer_address() + (r.secure() ? " secure" : " plain"); });
  auto client = connect(get("/who") + get("/wait"));
  CHECK(client.response() == "200 127.0.0.1 plain");
  CHECK(next_summary().first == "127.0.0.1 GET /who 200");
  client.reset();
  CHECK(next_summary().first == "127.0.0.1 GET /wait 499 cut");
}

TEST_CASE_FIXTURE(site, "a route that opts out runs to its end without its client") {
  std::atomic<bool> finished = false;
  const auto pay = [&]() -> task<> {
    const noted_life life(*this);
    co_await heddle::sleep_for(50ms);
    finished = true;
  };
  routes.get("/payment", pay, {.cancel_on_disconnect = false});
  connect(get("/payment"));
  REQUIRE(happens(ended));
  CHECK(finished);
}

TEST_CASE_FIXTURE(site, "on a route that opts out, a write to a client that has gone throws client_gone") {
  std::atomic<bool> told = false;
  const auto produce = [&](http::body_writer& out) -> task<> {
    const noted_life life(*this);
    try {
      for (const std::string piece(10'000, 'x');;) co_await out.write(piece);
    } catch (const http::client_gone&) {
      told = true;
      throw;
    }
  };
  routes.get("/feed", [&] { return http::stream("a/b", produce); }, {.cancel_on_disconnect = false});
  connect(get("/feed")).head();
  REQUIRE(happens(ended));
  server->drain();
  thread.join();
  CHECK(told);
  CHECK(failures == 0);
}

TEST_CASE_FIXTURE(site, "a body is taken from the client no faster than the handler reads it") {
  constexpr std::size_t total = 100'000'000;
  routes.post("/count", [this](request& r) -> task<std::string> {
    std::size_t count = (co_await r.read()).size();
    co_await wait();
    while (const std::size_t size = (co_await r.read()).size()) count += size;
    co_return std::to_string(count);
  });
  auto client = connect(post("/count", "Content-Length: " + std::to_string(total) + "\r\n") + "x");
  REQUIRE(happens(began));
  auto bystander = connect();
  const std::string piece(1'000'000, 'x');
  std::size_t sent = 1;
  // Each of the bystander's answers shows that the loop has had its chance to read.
  for (int round = 0; round < 90; ++round) {
    sent += client.offer(piece);
    bystander.send(get("/hello"));
    bystander.response();
  }
  CHECK(sent < total / 4);
  released = true;
  for (; sent < total; sent += piece.size()) client.send(piece.substr(0, total - sent));
  CHECK(client.response() == "200 " + std::to_string(total));
}

TEST_CASE_FIXTURE(site, "a client that only closes its sending side still gets its responses") {
  auto client = connect(get("/wait") + get("/hello"));
  client.close_sending_side();
  CHECK(client.peek() == 'H');
  released = true;
  CHECK(client.response() == "200 waited");
  CHECK(client.response() == "200 hello");
  CHECK(client.rest().empty());

  for (int i = 0; i < 20; ++i) {
    auto hasty = connect(get("/hello"));
    hasty.close_sending_side();
    CHECK(hasty.rest().ends_with("hello"));
  }
}

TEST_CASE_FIXTURE(site, "the byte that is sent early to a half-closed client leaves a chunked stream well formed") {
  auto client = connect(get("/slow"));
  client.until("1\r\na\r\n");
  client.close_sending_side();
  CHECK(client.peek() == '0');
  released = true;
  CHECK(client.rest() == "06\r\nwaited\r\n0\r\n\r\n");
}

TEST_CASE_FIXTURE(site, "a stream that fails after the early byte is reset, so that the byte is not its last chunk") {
  routes.get("/doomed", [this] {
    return http::stream("a/b", [this](http::body_writer& out) -> task<> {
      co_await out.write("a");
      throw std::runtime_error(co_await wait());
    });
  });
  auto client = connect(get("/doomed"));
  client.until("1\r\na\r\n");
  client.close_sending_side();
  CHECK(client.take(1) == "0");
  released = true;
  CHECK(client.rest() == raw_client::was_reset);
}

TEST_CASE_FIXTURE(site, "large pipelined responses reach a late reader whole and in order") {
  routes.get("/letters/{letter}/{count}", [](request& r) -> task<std::string> {
    co_await heddle::yield();
    co_return std::string(r.param<std::size_t>("count"), r.param("letter").front());
  });
  std::vector<std::string> bodies;
  std::string requests;
  for (std::size_t i = 0; i < 104; ++i) {
    const std::string& body = bodies.emplace_back(i % 13 == 0 ? 500'000 : 10'000 + i, static_cast<char>('a' + i % 26));
    requests += get("/letters/" + body.substr(0, 1) + "/" + std::to_string(body.size()));
  }
  auto client = connect(requests);
  client.close_sending_side();
  for (const std::string& body : bodies) REQUIRE(bool(client.response() == "200 " + body));
  CHECK(client.rest().empty());
}

TEST_CASE("the default limits are the documented ones") {
  const http::server_limits limits;
  CHECK(limits.max_head_size == 65536);
  CHECK(limits.max_fields == 200);
  CHECK(limits.max_body_size == 16777216);
  CHECK(limits.head_timeout == 10s);
  CHECK(limits.progress_timeout == 30s);
  CHECK(limits.idle_timeout == 75s);
  CHECK(limits.drain_timeout == 30s);
}

TEST_CASE_FIXTURE(site, "each limit on size gives its status before the rest is sent") {
  options.limits.max_body_size = 100;
  std::string fields;
  for (int i = 0; i < 200; ++i) fields += "A: b\r\n";
  CHECK(connect(get("/hello", "A: " + std::string(60'000, 'a') + "\r\n")).response() == "200 hello");
  CHECK(connect("GET /hello HTTP/1.1\r\nA: " + std::string(1'000'000, 'a')).rest().starts_with("HTTP/1.1 431 "));
  CHECK(connect(get("/hello", fields)).rest().starts_with("HTTP/1.1 431 "));
  CHECK(connect(post("/echo", "Content-Length: 101\r\n")).rest().starts_with("HTTP/1.1 413 "));
  CHECK(
      connect(post("/echo", chunked) + "64\r\n" + std::string(100, 'a') + "\r\n1\r\na").response().starts_with("413"));
}

TEST_CASE_FIXTURE(site, "a head that does not arrive in time gets a 408, however steadily it trickles") {
  options.limits.head_timeout = 100ms;
  auto silent = connect();
  auto trickler = connect("GET / HTTP/1.1\r\nA: ");
  while (!trickler.readable_within(5ms)) trickler.send("a");
  CHECK(trickler.response().starts_with("408 "));
  CHECK(silent.rest().starts_with("HTTP/1.1 408 "));
}

TEST_CASE_FIXTURE(site, "a later head on a kept connection has the same limit") {
  options.limits.head_timeout = 500ms;
  options.limits.idle_timeout = 1h;
  auto client = connect(get("/hello"));
  CHECK(client.response() == "200 hello");
  client.send("GET /hello HTTP/1.1\r\n");
  CHECK(client.rest().starts_with("HTTP/1.1 408 "));
}

TEST_CASE_FIXTURE(site, "a body that stalls gets a 408, and a client that stops reading is dropped") {
  options.limits.progress_timeout = 50ms;
  auto deaf = connect(get("/endless"));
  CHECK(connect(post("/echo", "Content-Length: 2\r\n") + "a").rest().starts_with("HTTP/1.1 408 "));
  CHECK(happens(ended));
}

TEST_CASE_FIXTURE(site, "bytes that came in time are not late because the loop was blocked") {
  options.limits.progress_timeout = 50ms;
  std::counting_semaphore<> sent{0};
  routes.post("/blocked", [&](request& r) {
    r.scope().launch([&]() -> task<> {
      co_await heddle::sleep_for(1ms);
      const heddle::time_point past_the_limit = heddle::now() + options.limits.progress_timeout;
      began.release();
      CHECK(happens(sent));
      while (heddle::now() < past_the_limit) std::this_thread::yield();
    });
    return r.body();
  });
  auto client = connect(post("/blocked", "Content-Length: 2\r\n"));
  REQUIRE(happens(began));
  client.send("hi");
  sent.release();
  CHECK(client.response() == "200 hi");
}

TEST_CASE_FIXTURE(site, "an idle connection is closed without a word, and a slow handler is not idleness") {
  options.limits.idle_timeout = 20ms;
  auto busy = connect(get("/wait"));
  auto idle = connect(get("/hello"));
  CHECK(idle.response() == "200 hello");
  CHECK(idle.rest().empty());
  released = true;
  CHECK(busy.response() == "200 waited");
}

TEST_CASE_FIXTURE(site, "requests beyond the cap get a 503 until there is room") {
  options.limits.max_requests = 1;
  loops = 2;
  auto first = connect(get("/wait"));
  REQUIRE(happens(began));
  auto second = connect(get("/hello"));
  CHECK(second.response() == "503 Service Unavailable");
  CHECK(server->stats().shed == 1);
  CHECK(server->stats().requests_in_flight == 1);
  released = true;
  CHECK(first.response() == "200 waited");
  second.send(get("/hello"));
  CHECK(second.response() == "200 hello");
}

TEST_CASE_FIXTURE(site, "a request counts under the cap until its response is written") {
  options.limits.max_requests = 1;
  auto slow = connect(get("/large") + get("/hello"));
  CHECK(slow.peek() == 'H');
  CHECK(connect(get("/hello")).response() == "503 Service Unavailable");
  CHECK(slow.response().size() == 4 + large);
  CHECK(slow.response() == "200 hello");
}

TEST_CASE_FIXTURE(site, "observers hear how much of a large response was written") {
  observe();
  options.limits.drain_timeout = 0s;
  auto client = connect(get("/large"));
  client.response();
  CHECK(next_summary() == std::pair<std::string, std::uint64_t>("127.0.0.1 GET /large 200", large));

  client.send(get("/large"));
  client.head();
  client.take(1000);
  SUBCASE("to a client that leaves") { client.reset(); }
  SUBCASE("before a drain's deadline") { server->drain(); }
  const auto [line, size] = next_summary();
  CHECK(line == "127.0.0.1 GET /large 200 cut");
  CHECK(size >= 1000);
  CHECK(size < large);
}

TEST_CASE_FIXTURE(site, "observers hear of a refused head, with nothing of the request before it") {
  observe();
  auto client = connect(get("/hello") + "nonsense\r\n");
  CHECK(next_summary().first == "127.0.0.1 GET /hello 200");
  CHECK(next_summary().first == "127.0.0.1   400");
}

TEST_CASE_FIXTURE(site, "connections beyond the cap get a 503 until there is room") {
  options.limits.max_connections = 1;
  {
    auto first = connect(get("/hello"));
    CHECK(first.response() == "200 hello");
    CHECK(connect(get("/hello")).rest().starts_with("HTTP/1.1 503 "));
  }
  while (server->stats().connections > 0) std::this_thread::yield();
  CHECK(connect(get("/hello")).response() == "200 hello");
}

TEST_CASE_FIXTURE(site, "only 64 connections beyond the cap are open at once") {
  options.limits.max_connections = 1;
  options.limits.head_timeout = 1h;
  options.tls = [this](heddle::io::tcp_socket) -> task<std::unique_ptr<http::secure_connection>> {
    co_await wait();
    co_return nullptr;
  };
  std::vector<raw_client> clients;
  for (int i = 0; i < 1 + 64; ++i) {
    clients.push_back(connect());
    REQUIRE(happens(began));
  }
  CHECK(connect().rest().empty());
  CHECK(server->stats().shed == 65);
  CHECK(server->stats().connections == 1);
}

TEST_CASE_FIXTURE(site, "connections are spread evenly over the loops") {
  loops = 3;
  std::vector<raw_client> clients;
  std::map<std::string, int> taken_by;
  for (int i = 0; i < 30; ++i) ++taken_by[clients.emplace_back(connect(get("/thread"))).response()];
  CHECK(taken_by.size() == 3);
  for (const auto& taken : taken_by) CHECK(taken.second == 10);
  CHECK(server->stats().connections == 30);
}

TEST_CASE_FIXTURE(site, "a drain stops accepting, closes idle connections and lets requests finish") {
  auto idle = connect(get("/hello"));
  CHECK(idle.response() == "200 hello");
  auto busy = connect(get("/wait"));
  REQUIRE(happens(began));
  server->drain();
  CHECK(idle.rest().empty());
  CHECK_THROWS(connect());
  released = true;
  CHECK(busy.rest().ends_with("Connection: close\r\n\r\nwaited"));
  busy.close_sending_side();
  thread.join();
}

TEST_CASE_FIXTURE(site, "a request that reaches an idle connection as a drain begins is answered") {
  options.limits.drain_grace = 1h;
  auto late = connect(get("/hello"));
  CHECK(late.response() == "200 hello");
  server->drain();
  while (raw_client::is_listening(server->port())) std::this_thread::yield();
  late.send(get("/hello"));
  CHECK(late.rest().ends_with("Connection: close\r\n\r\nhello"));
}

TEST_CASE_FIXTURE(site, "a connection whose response outlasts a drain's grace gets a grace of its own") {
  options.limits.drain_grace = 2s;
  auto idle = connect(get("/hello"));
  CHECK(idle.response() == "200 hello");
  auto client = connect(get("/slow"));
  client.until("1\r\na\r\n");
  server->drain();
  CHECK(idle.rest().empty());
  released = true;
  client.until("0\r\n\r\n");
  CHECK_FALSE(client.readable_within(20ms));
  client.send(get("/hello"));
  CHECK(client.rest().ends_with("Connection: close\r\n\r\nhello"));
}

TEST_CASE_FIXTURE(site, "a drain cancels the requests that outlast its deadline") {
  options.limits.drain_timeout = 20ms;
  auto client = connect(get("/wait"));
  REQUIRE(happens(began));
  server->drain();
  thread.join();
  CHECK(ended.try_acquire());
  CHECK(client.rest().find("200") == std::string::npos);
}

TEST_CASE("cancelling serve cancels its requests on every loop, and waits for them") {
  site parts;
  http::server server(std::move(parts.routes));
  std::vector<raw_client> clients;
  for (int i = 0; i < 4; ++i) clients.emplace_back(server.port()).send(get("/wait"));
  const auto all_begun = [&] {
    return heddle::with_context(heddle::blocking, [&] {
      for (int i = 0; i < 4; ++i) CHECK(site::happens(parts.began));
    });
  };
  heddle::run({.loops = 2}, [&]() -> task<> {
    co_await heddle::when_any(server.serve(), all_begun);
    for (int i = 0; i < 4; ++i) CHECK(parts.ended.try_acquire());
  });
  CHECK(server.stats().connections == 0);
  CHECK(server.stats().requests_in_flight == 0);
  CHECK_FALSE(raw_client::is_listening(server.port()));
}

TEST_CASE_FIXTURE(site, "a port that is taken is an error that names it") {
  const auto client = connect();
  const std::string port = std::to_string(server->port());
  try {
    const http::server second(http::router(), {.address = "localhost", .port = server->port()});
    FAIL("it listens");
  } catch (const std::system_error& error) {
    CHECK(std::string(error.what()).find(port) != std::string::npos);
  }
}

}  // namespace
