#pragma once

#include "checks.hpp"

#include <heddle/io/buffered_reader.hpp>
#include <heddle/io/tcp.hpp>

#include <cstdlib>
#include <memory>

/// The server's end of a connection, on which a test says exactly what goes over the wire.
struct peer {
  explicit peer(heddle::io::tcp_socket accepted) : socket(std::move(accepted)) {}

  task<std::string> head() { co_return (co_await input.read_until("\r\n\r\n")).value() + "\r\n"; }
  task<> send(std::string text) { co_await socket.write_all(text); }

  /// Reads a head, answers with `body`, and gives the head.
  task<std::string> answer(std::string body, std::string status_and_fields = "200 OK") {
    std::string asked = co_await head();
    co_await send("HTTP/1.1 " + status_and_fields + "\r\nContent-Length: " + std::to_string(body.size()) + "\r\n\r\n" +
                  body);
    co_return asked;
  }

  /// All that comes until the client closes the connection.
  task<std::string> rest() { co_return (co_await input.read_to_end(1 << 20).no_throw()).value; }

  heddle::io::tcp_socket socket;
  heddle::io::buffered_reader input{socket};
};

struct scripted_server {
  scripted_server() {
    for (const char* name : {"http_proxy", "https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"}) ::unsetenv(name);
  }

  [[nodiscard]] std::string host() const { return listener.local_endpoint().to_string(); }
  [[nodiscard]] std::string url(const std::string& path = "/") const { return "http://" + host() + path; }

  task<std::unique_ptr<peer>> accept() { co_return std::make_unique<peer>(co_await listener.accept()); }

  /// Connections are refused from now on.
  void stop_listening() { listener.close(); }

  /// Answers one request with `raw`, and closes the connection.
  task<> answer_once(std::string raw) {
    const auto client = co_await accept();
    co_await client->head();
    static_cast<void>(co_await client->socket.write_all(raw).no_throw());
  }

  heddle::io::tcp_listener listener{heddle::io::endpoint::loopback()};
};
