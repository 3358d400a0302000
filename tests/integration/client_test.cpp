// What the client sends, and what it makes of responses and redirects.

#include <heddle/bridge/request_scope.hpp>

#include "client_play.hpp"
#include "refusing_port.hpp"

namespace {

http::response response_to(const std::string& raw, const http::client_options& options = {}) {
  http::response got;
  play([&](http::client& web, scripted_server& server) -> task<> { got = co_await web.get(server.url()); },
       [&](scripted_server& server) { return server.answer_once(raw); }, options);
  return got;
}

std::optional<reason> failure_for(const std::string& raw, const http::client_options& options = {}) {
  try {
    response_to(raw, options);
  } catch (const http::client_error& failure) {
    return failure.cause();
  }
  return std::nullopt;
}

/// What `request` looks like on the wire, up to and with `ending`.
std::string wire_form(http::client_request request, const std::string& ending) {
  std::string seen;
  play(
      [&](http::client& web, scripted_server& server) -> task<> {
        request.url = server.url(request.url);
        co_await web.send(std::move(request));
      },
      [&](scripted_server& server) -> task<> {
        const auto client = co_await server.accept();
        seen = (co_await client->input.read_until(ending)).value() + ending;
        co_await client->send("HTTP/1.1 204 No Content\r\n\r\n");
      });
  return seen;
}

task<> write_two_pieces(http::body_writer& out) {
  co_await out.write("one");
  co_await heddle::yield();
  co_await out.write("");
  co_await out.write("three");
}

}  // namespace

TEST_CASE("a response has its status, its fields in order and its body, and no interim head or trailer") {
  const http::response got = response_to(
      "HTTP/1.1 103 Early Hints\r\nLink: x\r\n\r\n"
      "HTTP/1.1 404 Nope\r\nSet-Cookie: a\r\nX-Long: one\r\n two\r\nSet-Cookie:  b \r\nTransfer-Encoding: "
      "chunked\r\n\r\n"
      "2\r\nhe\r\n3\r\nllo\r\n0\r\nX-Late: 1\r\n\r\n");
  CHECK(got.status == 404);
  CHECK(got.headers.lines() == "Set-Cookie: a\r\nX-Long: one two\r\nSet-Cookie: b\r\nTransfer-Encoding: chunked\r\n");
  CHECK(got.body == "hello");
  CHECK(response_to("HTTP/1.0 200 OK\n\nuntil the end").body == "until the end");
}

TEST_CASE("a response that is cut short, malformed or too large is an error") {
  CHECK(failure_for("") == reason::interrupted);
  CHECK(failure_for("HTTP/1.1 200 OK\r\nContent-") == reason::interrupted);
  CHECK(failure_for("HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\npart") == reason::interrupted);
  CHECK(failure_for("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n4\r\npart\r\n") == reason::interrupted);
  CHECK(failure_for("220 mail ready\r\n") == reason::bad_response);
  CHECK(failure_for("HTTP/1.1 200 OK\r\nA B: c\r\n\r\n") == reason::bad_response);
  CHECK(failure_for("HTTP/1.1 200 OK\r\nContent-Length: 16777217\r\n\r\nx") == reason::too_large);
  CHECK(failure_for("HTTP/1.0 200 OK\r\n\r\n12345", {.max_body_size = 4}) == reason::too_large);
  CHECK(failure_for("HTTP/1.0 200 OK\r\n\r\n1234", {.max_body_size = 4}) == std::nullopt);
  std::string endless = "HTTP/1.1 200 OK\r\n";
  for (int line = 0; line < 300; ++line) endless += "X: " + std::string(1000, 'x') + "\r\n";
  CHECK(failure_for(endless) == reason::too_large);
}

TEST_CASE("each method is sent with its body and the right framing") {
  const std::string post =
      wire_form({.method = "POST",
                 .url = "/a?b=c",
                 .headers = {{"X-Empty", ""}, {"Content-Length", "1"}, {"Transfer-Encoding", "gzip"}},
                 .body = std::string("a\0end", 5)},
                "end");
  CHECK(post.starts_with("POST /a?b=c HTTP/1.1\r\n"));
  CHECK(has(post, "\r\nX-Empty:\r\n"));
  CHECK(post.ends_with(std::string("Content-Length: 5\r\n\r\na\0end", 26)));
  CHECK(!has(post, "Content-Type"));
  CHECK(!has(post, "gzip"));
  for (const std::string method : {"PUT", "PATCH", "DELETE", "GET"}) {
    const std::string sent = wire_form({.method = method, .url = "/", .body = "end"}, "end");
    CHECK(sent.starts_with(method + " / "));
    CHECK(sent.ends_with("Content-Length: 3\r\n\r\nend"));
    CHECK(!has(sent, "Expect"));
  }
  CHECK(has(wire_form({.method = "PUT", .url = "/"}, "\r\n\r\n"), "Content-Length: 0"));
  CHECK(!has(wire_form({.method = "DELETE", .url = "/"}, "\r\n\r\n"), "Content-Length"));
  CHECK(wire_form({.method = "HEAD", .url = "/"}, "\r\n\r\n").starts_with("HEAD / "));
}

TEST_CASE("a streamed body is chunked, or held to its declared length") {
  const auto with_trailer = [](http::body_writer& out) {
    out.set_trailers({{"X-Empty", ""}, {"X-Sum", "end"}});
    return write_two_pieces(out);
  };
  CHECK(wire_form({.method = "POST", .url = "/", .producer = with_trailer}, "end\r\n\r\n")
            .ends_with("\r\n\r\n3\r\none\r\n5\r\nthree\r\n0\r\nX-Empty: \r\nX-Sum: end\r\n\r\n"));
  CHECK(wire_form({.method = "PUT", .url = "/", .headers = {{"Content-Length", "8"}}, .producer = write_two_pieces},
                  "three")
            .ends_with("Content-Length: 8\r\n\r\nonethree"));
  for (const char* wrong : {"7", "9"}) {
    play(
        [&](http::client& web, scripted_server& server) -> task<> {
          const http::headers fields{{"Content-Length", wrong}};
          co_await failure_of<std::length_error>(upload(web, server.url(), write_two_pieces, fields));
        },
        [](scripted_server& server) -> task<> { co_await (co_await server.accept())->rest(); });
  }
}

TEST_CASE("a producer that fails leaves the body without its last chunk") {
  const auto failing = [](http::body_writer& out) -> task<> {
    co_await out.write("one");
    throw std::domain_error("no more");
  };
  play(
      [&](http::client& web, scripted_server& server) -> task<> {
        co_await failure_of<std::domain_error>(upload(web, server.url(), failing));
      },
      [](scripted_server& server) -> task<> {
        CHECK((co_await (co_await server.accept())->rest()).ends_with("one\r\n"));
      });
}

TEST_CASE("a server's early refusal is the response, and cancels the producer") {
  const auto idle = [](http::body_writer& out) -> task<> {
    co_await out.write("one");
    co_await heddle::sleep_for(24h);
  };
  for (const char* status : {"413 Too Large", "413 Too Large\r\nConnection: close"}) {
    play(
        [&](http::client& web, scripted_server& server) -> task<> {
          const http::response got = co_await upload(web, server.url(), idle);
          CHECK(got.status == 413);
          CHECK(got.body == "enough");
        },
        [&](scripted_server& server) -> task<> {
          const auto client = co_await server.accept();
          co_await client->input.read_until("one");
          co_await client->send(std::string("HTTP/1.1 ") + status + "\r\nContent-Length: 6\r\n\r\nenough");
          CHECK(!has(co_await client->rest(), "0\r\n"));
        });
  }
}

TEST_CASE("what could smuggle a request, or is not HTTP, is refused before anything is sent") {
  scripted_server server;
  on_loop([&]() -> task<> {
    const http::client web;
    const std::vector<std::string> urls{"ftp://" + server.host(),
                                        "gopher://" + server.host(),
                                        "file:///dev/null",
                                        server.host(),
                                        server.url("/a\r\nX: y"),
                                        server.url("/a b"),
                                        server.url(std::string("/a\0b", 4)),
                                        "http://127.0.0.1:port/",
                                        ""};
    for (const std::string& url : urls) co_await failure_of<std::invalid_argument>(web.get(url));
    http::client_request split{.method = "GET / HTTP/1.1\r\nX:", .url = server.url()};
    co_await failure_of<std::invalid_argument>(web.send(std::move(split)));
    CHECK_THROWS_AS(static_cast<void>(web.post(server.url(), "a\r\nX: y", "")), std::invalid_argument);
  });
  CHECK(server.listener.try_accept().would_block());
}

TEST_CASE("an error names the host, and nothing else of the URL") {
  const refusing_port nobody;
  const std::string host = nobody.address.to_string();
  on_loop([&]() -> task<> {
    const auto failure = co_await failure_of<http::client_error>(
        http::client({.proxy = ""}).get("http://me:secret@" + host + "/?secret"));
    CHECK(failure.cause() == reason::unreachable);
    CHECK(has(failure.what(), "GET " + host));
    CHECK(!has(failure.what(), "secret"));
  });
}

TEST_CASE("a 417 is the response, and the request is not sent again") {
  for (const int max_redirects : {0, 3}) {
    for (const bool streamed : {false, true}) {
      play(
          [&](http::client&, scripted_server& server) -> task<> {
            const http::client web({.max_redirects = max_redirects});
            http::client_request request{
                .method = "POST", .url = server.url(), .headers = {{"Expect", "100-continue"}}};
            if (streamed) {
              request.producer = write_two_pieces;
            } else {
              request.body = "body";
            }
            CHECK((co_await web.send(std::move(request))).status == 417);
          },
          [](scripted_server& server) -> task<> {
            const auto client = co_await server.accept();
            co_await client->answer("no", "417 Expectation Failed");
            CHECK(!has(co_await client->rest(), "POST"));
          });
    }
  }
}

TEST_CASE("Authorization and Cookie stay with the first host") {
  scripted_server other;
  play(
      [](http::client& web, scripted_server& server) -> task<> {
        const http::headers fields{{"Authorization", "secret"}, {"Cookie", "secret"}, {"X-Plain", "kept"}};
        co_await web.get(server.url(), fields);
      },
      [&](scripted_server& server) -> task<> {
        const auto first = co_await server.accept();
        const std::string asked = co_await first->answer("", "302 Found\r\nLocation: " + other.url());
        CHECK(has(asked, "Authorization: secret\r\nCookie: secret\r\n"));
        const std::string passed_on = co_await (co_await other.accept())->answer("");
        CHECK(has(passed_on, "X-Plain: kept"));
        CHECK(!has(passed_on, "secret"));
      },
      {.max_redirects = 1});
}

TEST_CASE("redirects are followed only if asked, so far, and never to another protocol") {
  CHECK(response_to("HTTP/1.0 302 Found\r\nLocation: /b\r\n\r\n").status == 302);
  CHECK(failure_for("HTTP/1.0 302 Found\r\nLocation: file:///dev/null\r\n\r\n", {.max_redirects = 1}) ==
        reason::bad_response);
  play(
      [](http::client& web, scripted_server& server) -> task<> {
        const http::response got = co_await web.post(server.url(), "text/plain", "");
        CHECK(got.body == "there");
        CHECK(!got.headers.contains("Location"));
        http::client_request removal{.method = "DELETE", .url = server.url()};
        CHECK((co_await web.send(std::move(removal))).status == 303);
        CHECK((co_await failure_of<http::client_error>(web.get(server.url()))).cause() == reason::bad_response);
      },
      [](scripted_server& server) -> task<> {
        const auto client = co_await server.accept();
        co_await client->answer("moved", "303 See Other\r\nLocation: /b");
        CHECK((co_await client->answer("there")).starts_with("GET /b "));
        co_await client->answer("", "303 See Other\r\nLocation: /b");
        for (int hop = 0; hop < 2; ++hop) co_await client->answer("", "302 Found\r\nLocation: /");
      },
      {.max_redirects = 1});
}

TEST_CASE("the request's trace, id and deadline are passed on, unless that is turned off") {
  const auto head_sent = [](bool pass_on) {
    const auto info =
        heddle::request_info::from_headers("r-7", "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01", "a=b");
    std::string head;
    play(
        [&](http::client& web, scripted_server& server) {
          return within(heddle::cpu + heddle::request_key(info),
                        [&]() -> task<> { co_await heddle::with_timeout(1h, [&] { return web.get(server.url()); }); });
        },
        [&](scripted_server& server) -> task<> { head = co_await (co_await server.accept())->answer(""); },
        {.pass_on_context = pass_on});
    CHECK(has(head, "traceparent: " + info.trace.traceparent() + "\r\ntracestate: a=b\r\nX-Request-Id: r-7\r\n") ==
          pass_on);
    return head;
  };
  CHECK(!has(head_sent(false), "X-Request"));
  const std::string head = head_sent(true);
  const long left = std::stol(head.substr(head.find("X-Request-Timeout-Ms: ") + 22));
  CHECK(left <= 3'600'000);
  CHECK(left > 3'000'000);
}
