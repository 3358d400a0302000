// How the client shares, limits, retries and gives up connections.

#include <heddle/dispatchers/asio_dispatcher.hpp>

#include "../dispatchers/hand_cranked_loop.hpp"
#include "client_play.hpp"

#include <asio/strand.hpp>
#include <asio/thread_pool.hpp>

#include <thread>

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
