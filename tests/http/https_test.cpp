// The server over TLS, with heddle's own stream as the client.
#include <doctest/doctest.h>

#include <heddle/heddle.hpp>
#include <heddle/http/https.hpp>
#include <heddle/http/server.hpp>
#include <heddle/io/buffered_reader.hpp>

#include <array>
#include <functional>
#include <string>

#include "../io/certificates.hpp"

namespace {

namespace http = heddle::http;
namespace io = heddle::io;
using namespace std::chrono_literals;
using heddle::task;

// It fails unless the stream ends properly, which for TLS means with the closing message.
task<std::string> rest_of(io::byte_stream& stream) {
  io::buffered_reader reader(stream);
  co_return co_await reader.read_to_end(10'000);
}

struct secure_site {
  void run(const std::function<task<>()>& client) {
    const identity files = issuer.issue("IP:127.0.0.1");
    http::router routes;
    routes.get("/who", [](http::request& r) { return r.peer_address() + (r.secure() ? " secure" : " plain"); });
    routes.get("/wait", [this]() -> task<std::string> {
      co_await released.wait();
      co_return "waited";
    });
    http::server server(std::move(routes), {.limits = limits, .tls = http::https(files.certificate, files.key)});
    port = server.port();
    heddle::run({.loops = 1}, [&]() -> task<> { co_await heddle::when_any(server.serve(), client); });
  }

  task<io::tls_stream> ask(std::string target) {
    io::tls_stream stream = co_await io::tls_stream::connect("127.0.0.1", port, trusting);
    const std::string head = "GET " + target + " HTTP/1.1\r\nHost: a\r\n\r\n";
    co_await stream.write_all(head);
    co_return stream;
  }

  authority issuer;
  io::tls_context trusting = io::tls_context::client({.trusted_file = issuer.file()});
  http::server_limits limits;
  heddle::event released;
  std::uint16_t port = 0;
};

TEST_CASE_FIXTURE(secure_site, "a client that closes first gets its response, and the closing message") {
  run([&]() -> task<> {
    io::tls_stream hasty = co_await ask("/who");
    co_await hasty.shutdown();
    const std::string at_once = co_await rest_of(hasty);
    CHECK(at_once.ends_with("127.0.0.1 secure"));

    io::tls_stream patient = co_await ask("/wait");
    co_await patient.shutdown();
    std::array<char, 1> first{};
    co_await patient.read_some(first);
    released.set();
    const std::string later = first[0] + co_await rest_of(patient);
    CHECK(later.starts_with("HTTP/1.1 200 "));
    CHECK(later.ends_with("waited"));
  });
}

TEST_CASE_FIXTURE(secure_site, "a handshake must fit in the time for a head") {
  limits.head_timeout = 20ms;
  run([&]() -> task<> {
    io::tcp_socket silent = co_await io::tcp_socket::connect(io::endpoint::loopback(port));
    const std::string heard = co_await rest_of(silent);
    CHECK(heard.empty());
  });
}

TEST_CASE_FIXTURE(secure_site, "a connection beyond the cap gets its 503 over TLS") {
  limits.max_connections = 1;
  run([&]() -> task<> {
    const io::tls_stream first = co_await ask("/wait");
    io::tls_stream second = co_await ask("/who");
    const std::string heard = co_await rest_of(second);
    CHECK(heard.starts_with("HTTP/1.1 503 "));
  });
}

}  // namespace
