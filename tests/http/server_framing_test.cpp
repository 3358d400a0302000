// How the server frames and orders messages.

#include "site.hpp"

namespace http_test {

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

}  // namespace http_test
