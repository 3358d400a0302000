// Backpressure and early ends in the client's streamed bodies.

#include "client_play.hpp"

namespace {

/// Returns once `count` has stood still for a while. A pause that comes too early only makes a test weaker.
task<> until_steady(const std::size_t& count) {
  for (std::size_t before = 0; count == 0 || std::exchange(before, count) != count;) co_await heddle::sleep_for(40ms);
}

constexpr std::size_t flood = std::size_t{48} << 20U;

}  // namespace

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
