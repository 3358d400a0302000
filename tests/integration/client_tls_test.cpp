#include <heddle/http/client.hpp>
#include <heddle/io/tls.hpp>

#include "../io/certificates.hpp"
#include "scripted_server.hpp"

namespace http = heddle::http;
namespace io = heddle::io;

namespace {

/// The body that a client gets from a server over TLS, or "refused".
std::string fetch(const http::client_options& options, const io::tls_server_options& served) {
  scripted_server server;
  const auto serve = [&]() -> task<> {
    auto [stream, error] =
        co_await io::tls_stream::accept(co_await server.listener.accept(), io::tls_context::server(served)).no_throw();
    if (error) co_return;
    io::buffered_reader input(stream);
    if (!co_await input.read_until("\r\n\r\n").no_throw()) co_return;
    co_await stream.write_all("HTTP/1.1 200 OK\r\nContent-Length: 6\r\n\r\nsecret");
  };
  std::string got;
  const auto ask = [&]() -> task<> {
    try {
      got = (co_await http::client(options).get("https://" + server.host())).body;
    } catch (const http::client_error& failure) {
      got = failure.cause() == http::client_error::reason::tls ? "refused" : failure.what();
    }
  };
  on_loop([&] { return together(serve, ask); });
  return got;
}

}  // namespace

TEST_CASE("a server's certificate must be trusted, current and for the host") {
  authority issuer;
  const identity good = issuer.issue("IP:127.0.0.1");
  const identity other = issuer.issue("DNS:other.test");
  const identity expired = issuer.issue("IP:127.0.0.1", -60);
  CHECK(fetch({.ca_file = issuer.file()}, {good.certificate, good.key}) == "secret");
  CHECK(fetch({}, {good.certificate, good.key}) == "refused");
  CHECK(fetch({.ca_file = issuer.file()}, {other.certificate, other.key}) == "refused");
  CHECK(fetch({.ca_file = issuer.file()}, {expired.certificate, expired.key}) == "refused");
}

TEST_CASE("the client shows its own certificate to a server that asks") {
  authority issuer;
  const identity server = issuer.issue("IP:127.0.0.1");
  const identity mine = issuer.issue("DNS:client.test");
  const io::tls_server_options asking{server.certificate, server.key, {}, issuer.file()};
  CHECK(fetch({.ca_file = issuer.file(), .certificate_file = mine.certificate, .key_file = mine.key}, asking) ==
        "secret");
  CHECK(fetch({.ca_file = issuer.file()}, asking) != "secret");
}

TEST_CASE("a streamed response over TLS comes whole through many pauses") {
  authority issuer;
  const identity served = issuer.issue("IP:127.0.0.1");
  scripted_server server;
  std::string sent;
  for (int number = 0; sent.size() < (3U << 20U); ++number) sent += std::to_string(number) + std::string(300, ' ');
  const auto serve = [&]() -> task<> {
    const auto context = io::tls_context::server({served.certificate, served.key});
    io::tls_stream stream = co_await io::tls_stream::accept(co_await server.listener.accept(), context);
    io::buffered_reader input(stream);
    co_await input.read_until("\r\n\r\n");
    const std::string answer = "HTTP/1.1 200 OK\r\nContent-Length: " + std::to_string(sent.size()) + "\r\n\r\n" + sent;
    co_await stream.write_all(answer);
    // Left open, so that only the bytes themselves can wake the client.
    co_await heddle::sleep_for(24h);
  };
  std::string received;
  const auto read_slowly = [&](http::response_reader& reader) -> task<> {
    for (std::string_view piece; !(piece = co_await reader.read()).empty(); received += piece) {
      co_await heddle::sleep_for(1ms);
    }
  };
  const http::client web({.ca_file = issuer.file()});
  on_loop([&] {
    return cancelled_after(serve, [&] { return web.stream({.url = "https://" + server.host()}, read_slowly); });
  });
  CHECK((received == sent));
}
