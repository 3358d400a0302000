#include <heddle/bridge/request_scope.hpp>
#include <heddle/dispatchers/asio_dispatcher.hpp>
#include <heddle/http/client.hpp>

#include "../dispatchers/hand_cranked_loop.hpp"
#include "refusing_port.hpp"
#include "scripted_server.hpp"

#include <asio/strand.hpp>
#include <asio/thread_pool.hpp>

#include <thread>

namespace http = heddle::http;
using reason = http::client_error::reason;

namespace {

/// A client's script and a server's, played side by side.
using client_side = std::function<task<>(http::client&, scripted_server&)>;
using server_side = std::function<task<>(scripted_server&)>;

void play(const client_side& ask, const server_side& serve, const http::client_options& options = {}) {
  scripted_server server;
  on_loop([&]() -> task<> {
    http::client web(options);
    co_await together([&] { return ask(web, server); }, [&] { return serve(server); });
  });
}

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

task<http::response> upload(http::client& web, std::string url, http::body_producer producer,
                            http::headers fields = {}) {
  return web.send(
      {.method = "POST", .url = std::move(url), .headers = std::move(fields), .producer = std::move(producer)});
}

/// Returns once `count` has stood still for a while. A pause that comes too early only makes a test weaker.
task<> until_steady(const std::size_t& count) {
  for (std::size_t before = 0; count == 0 || std::exchange(before, count) != count;) co_await heddle::sleep_for(40ms);
}

constexpr std::size_t flood = std::size_t{48} << 20U;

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

TEST_CASE("requests from a loop and from its pools share one connection, which closes with the client") {
  scripted_server server;
  on_loop([&] {
    return together(
        [&]() -> task<> {
          const http::client web;
          for (const heddle::role where : {heddle::loop, heddle::cpu, heddle::blocking}) {
            co_await within(where, [&]() -> task<> {
              const heddle::dispatcher* caller = heddle::current_dispatcher();
              CHECK((co_await web.get(server.url())).body == "whole");
              const auto read_one = [&](http::response_reader& reader) -> task<std::string> {
                CHECK(heddle::current_dispatcher() == caller);
                co_return std::string(co_await reader.read());
              };
              http::client_request request{.url = server.url()};
              CHECK(co_await web.stream(std::move(request), read_one) == "s");
            });
          }
        },
        [&]() -> task<> {
          const auto client = co_await server.accept();
          for (int round = 0; round < 3; ++round) {
            co_await client->answer("whole");
            co_await client->answer("s");
          }
          CHECK((co_await client->rest()).empty());
        });
  });
}

TEST_CASE("one client serves several loops at once, and one runtime after another") {
  scripted_server server;
  const http::client web;
  const auto echo_path = [](std::unique_ptr<peer> client) -> task<> {
    while (const auto head = (co_await client->input.read_until("\r\n\r\n").no_throw()).value) {
      co_await client->send("HTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\n" + head->substr(5, 3));
    }
  };
  const auto ask = [&](int number) -> task<> {
    const auto thread = std::this_thread::get_id();
    for (int round = 0; round < 5; ++round) {
      CHECK((co_await web.get(server.url("/" + std::to_string(number)))).body == std::to_string(number));
      CHECK(std::this_thread::get_id() == thread);
    }
  };
  const auto serve = [&] {
    return heddle::with_scope([&](heddle::scope& s) -> task<> {
      for (;;) s.launch(echo_path, co_await server.accept());
    });
  };
  const auto ask_everywhere = [&] {
    return heddle::with_scope([&](heddle::scope& s) {
      for (int number = 100; number < 120; ++number)
        s.launch(heddle::runtime::current()->loop_at(number % 2), ask, number);
    });
  };
  for (int runtime = 0; runtime < 2; ++runtime) on_loop([&] { return cancelled_after(serve, ask_everywhere); });
}

TEST_CASE("a request runs on someone else's loop, which has no poller") {
  scripted_server server;
  const http::client web;
  hand_cranked_loop host;
  heddle::runtime runtime;
  heddle::owned_scope jobs(runtime, host);
  std::string body;
  jobs.launch([&] { return server.answer_once("HTTP/1.0 200 OK\r\n\r\nhello"); });
  host.drain(jobs.launch([&]() -> task<> { body = (co_await web.get(server.url())).body; }));
  runtime.root().cancel();
  host.drain(runtime.root());
  CHECK(body == "hello");
}

TEST_CASE("tasks on Asio's threads share a client, on a bare executor and on a strand") {
  scripted_server server;
  asio::thread_pool threads(2);
  heddle::asio_dispatcher bare(threads.get_executor());
  heddle::asio_dispatcher strand(asio::make_strand(threads));
  const http::client web;
  const auto ask = [&]() -> task<> {
    const heddle::dispatcher* const caller = heddle::current_dispatcher();
    CHECK((co_await web.get(server.url())).body == "hello");
    CHECK(heddle::current_dispatcher() == caller);
  };
  on_loop([&] {
    return heddle::with_scope([&](heddle::scope& s) {
      for (int request = 0; request < 20; ++request) {
        s.launch([&] { return server.answer_once("HTTP/1.0 200 OK\r\n\r\nhello"); });
        s.launch(request % 2 == 0 ? bare : strand, ask);
      }
    });
  });
}

TEST_CASE("connections in use do not count against the limit of idle ones") {
  heddle::event holding;
  heddle::event others_done;
  play(
      [&](http::client& web, scripted_server& server) -> task<> {
        co_await together([&]() -> task<> { co_await web.get(server.url()); },
                          [&]() -> task<> {
                            co_await holding.wait();
                            for (int request = 0; request < 2; ++request) co_await web.get(server.url());
                            others_done.set();
                          });
      },
      [&](scripted_server& server) -> task<> {
        const auto busy = co_await server.accept();
        holding.set();
        const auto reused = co_await server.accept();
        for (int request = 0; request < 2; ++request) co_await reused->answer("");
        co_await others_done.wait();
        co_await busy->answer("");
        // Now two are idle, and one of them has to go while the client lives.
        co_await heddle::when_any(busy->rest(), reused->rest());
      },
      {.max_idle_connections = 1});
}

TEST_CASE("the wait for a connection is not the server's silence") {
  play(
      [](http::client& web, scripted_server& server) -> task<> {
        const auto stall = [&]() -> task<> {
          CHECK((co_await failure_of<http::client_error>(web.get(server.url()))).cause() == reason::stalled);
        };
        co_await heddle::when_all(stall(), stall(), stall());
        int sent = 0;
        for (auto next = server.listener.try_accept(); next; next = server.listener.try_accept()) {
          sent += (co_await peer(std::move(next.value)).rest()).starts_with("GET ") ? 1 : 0;
        }
        CHECK(sent == 3);
      },
      [](scripted_server&) -> task<> { co_return; }, {.idle_timeout = 20ms, .max_connections_per_host = 1});
}

TEST_CASE("requests wait for a connection past the limit for a host, and one that is cancelled there is never sent") {
  play(
      [](http::client& web, scripted_server& server) -> task<> {
        const auto get = [&](std::string path) -> task<> { CHECK((co_await web.get(server.url(path))).status == 200); };
        co_await heddle::with_scope([&](heddle::scope& s) -> task<> {
          s.launch(get, "/kept");
          const heddle::job dropped = s.launch(get, "/dropped");
          s.launch(get, "/kept");
          co_await heddle::yield();
          dropped.cancel();
        });
      },
      [](scripted_server& server) -> task<> {
        const auto client = co_await server.accept();
        for (int request = 0; request < 2; ++request) CHECK((co_await client->answer("")).starts_with("GET /kept"));
      },
      {.max_connections_per_host = 1});
}

TEST_CASE("when a reused connection dies, a GET is sent again and a POST is not") {
  play(
      [](http::client& web, scripted_server& server) -> task<> {
        co_await web.get(server.url());
        CHECK((co_await web.get(server.url())).body == "again");
        const auto failure = co_await failure_of<http::client_error>(web.post(server.url(), "text/plain", ""));
        CHECK(failure.cause() == reason::interrupted);
        for (auto extra = server.listener.try_accept(); extra; extra = server.listener.try_accept()) {
          CHECK((co_await peer(std::move(extra.value)).rest()).empty());
        }
      },
      [](scripted_server& server) -> task<> {
        for (const char* body : {"first", "again"}) {
          const auto client = co_await server.accept();
          co_await client->answer(body);
          co_await client->head();
        }
      });
}

TEST_CASE("a request that was sent is not called unreachable when the next connection is refused") {
  const auto cause_after = [](const std::string& last_words) {
    std::optional<reason> cause;
    play(
        [&](http::client& web, scripted_server& server) -> task<> {
          const std::string url = server.url();
          co_await web.get(url);
          cause = (co_await failure_of<http::client_error>(web.post(url, "text/plain", ""))).cause();
        },
        [&](scripted_server& server) -> task<> {
          const auto client = co_await server.accept();
          co_await client->answer("");
          co_await client->head();
          server.stop_listening();
          co_await client->send(last_words);
        },
        {.max_redirects = 1});
    return cause;
  };
  CHECK(cause_after("") == reason::interrupted);
  CHECK(cause_after("HTTP/1.0 303 See Other\r\nLocation: /b\r\n\r\n") == reason::bad_response);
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

TEST_CASE("cancelling a request closes its connection, and the client goes on working") {
  heddle::event asked;
  play(
      [&](http::client& web, scripted_server& server) -> task<> {
        co_await cancelled_after([&]() -> task<> { co_await web.get(server.url()); },
                                 [&]() -> task<> { co_await asked.wait(); });
        CHECK((co_await web.get(server.url())).body == "next");
      },
      [&](scripted_server& server) -> task<> {
        const auto client = co_await server.accept();
        co_await client->head();
        asked.set();
        CHECK((co_await client->rest()).empty());
        co_await (co_await server.accept())->answer("next");
      });
}

TEST_CASE("a silent server is given up on") {
  play(
      [](http::client& web, scripted_server& server) -> task<> {
        CHECK((co_await failure_of<http::client_error>(web.get(server.url()))).cause() == reason::stalled);
      },
      [](scripted_server&) -> task<> { co_return; }, {.idle_timeout = 20ms});
}

TEST_CASE("a shielded request fails at shutdown instead of holding it up") {
  scripted_server server;
  const http::client web;
  std::unique_ptr<peer> silent;
  bool failed = false;
  on_loop([&]() -> task<> {
    const auto jobs = std::make_shared<heddle::owned_scope>();
    jobs->launch([&, jobs]() -> task<> {
      const heddle::shield_block shield;
      co_await failure_of<heddle::closed_error>(web.get(server.url()));
      failed = true;
    });
    silent = co_await server.accept();
  });
  CHECK(failed);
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

TEST_CASE("a streamed response is seen from its head on, and a slow reader holds the server back") {
  std::size_t sent = 0;
  heddle::event has_head;
  const auto consume = [&](http::response_reader& reader) -> task<std::size_t> {
    CHECK(reader.status() == 200);
    CHECK(reader.headers().get("X-Kind") == "flood");
    has_head.set();
    co_await until_steady(sent);
    CHECK(sent < flood);
    std::size_t received = 0;
    for (std::string_view piece; !(piece = co_await reader.read()).empty(); received += piece.size()) {
      if (piece.front() != static_cast<char>(received >> 16U)) FAIL("out of order at ", received);
    }
    co_return received;
  };
  play(
      [&](http::client& web, scripted_server& server) -> task<> {
        http::client_request request{.url = server.url()};
        CHECK(co_await web.stream(std::move(request), consume) == flood);
      },
      [&](scripted_server& server) -> task<> {
        const auto client = co_await server.accept();
        co_await client->head();
        co_await client->send("HTTP/1.1 200 OK\r\nX-Kind: flood\r\nContent-Length: " + std::to_string(flood) +
                              "\r\n\r\n");
        co_await has_head.wait();
        for (; sent < flood; sent += 1 << 16)
          co_await client->send(std::string(1 << 16, static_cast<char>(sent >> 16U)));
      });
}

TEST_CASE("a slow server holds the producer back") {
  std::size_t written = 0;
  const auto produce = [&](http::body_writer& out) -> task<> {
    for (const std::string piece(1 << 18, 'x'); written < flood; written += piece.size()) co_await out.write(piece);
  };
  play(
      [&](http::client& web, scripted_server& server) -> task<> {
        const http::headers fields{{"Content-Length", std::to_string(flood)}};
        CHECK((co_await upload(web, server.url(), produce, fields)).status == 204);
      },
      [&](scripted_server& server) -> task<> {
        const auto client = co_await server.accept();
        co_await client->head();
        co_await until_steady(written);
        CHECK(written < flood);
        std::string room(1 << 18, '\0');
        for (std::size_t received = 0; received < flood;) received += co_await client->input.read_some(room);
        co_await client->send("HTTP/1.1 204 No Content\r\n\r\n");
      });
}

TEST_CASE("a stream that is cut short gives what came and then throws, and one that is left closes its connection") {
  const auto read_to_error = [](http::response_reader& reader) -> task<> {
    CHECK(co_await reader.read() == "p");
    CHECK((co_await failure_of<http::client_error>(reader.read())).cause() == reason::interrupted);
  };
  play(
      [&](http::client& web, scripted_server& server) -> task<> {
        http::client_request cut{.url = server.url()};
        co_await web.stream(std::move(cut), read_to_error);
        http::client_request left{.url = server.url()};
        CHECK(co_await web.stream(std::move(left), [](http::response_reader& reader) { return reader.status(); }) ==
              200);
      },
      [](scripted_server& server) -> task<> {
        const std::string start = "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\np";
        co_await server.answer_once(start);
        const auto client = co_await server.accept();
        co_await client->head();
        co_await client->send(start);
        CHECK((co_await client->rest()).empty());
      });
}
