// Listening, spreading connections over loops, draining and cancelling.

#include <map>

#include "site.hpp"

namespace http_test {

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

}  // namespace http_test
