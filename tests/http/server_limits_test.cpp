// The server's limits on size, time and number, and what observers hear of them.

#include "site.hpp"

namespace http_test {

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

}  // namespace http_test
