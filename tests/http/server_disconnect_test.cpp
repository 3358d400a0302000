// Clients that go away, close one side or send faster than the handler reads.

#include "site.hpp"

namespace http_test {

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

}  // namespace http_test
