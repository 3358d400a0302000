#pragma once

#include <heddle/http/router.hpp>
#include <heddle/http/server_limits.hpp>
#include <heddle/http/tls_layer.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

namespace heddle::http {

/// Where and how a server listens.
struct server_options {
  /// A numeric IPv4 or IPv6 address, or "localhost". Only this machine can reach the default; "::" is every interface.
  std::string address = "127.0.0.1";
  /// Zero picks a free port, which `server::port` then gives.
  std::uint16_t port = 0;
  /// How many of the runtime's loops take connections. Zero means all, which by default is one for each CPU.
  std::size_t loops = 0;
  /// What clients may take.
  server_limits limits{};
  /// Set it with `https`, from <heddle/http/https.hpp>, to speak TLS.
  tls_layer tls{};
};

/// An HTTP/1.1 server. Each connection stays on one loop, so handlers for different connections may run in parallel.
class server {
 public:
  /// Starts listening; connections wait until `serve` takes them. Callable outside a task.
  /// Throws `std::system_error` if the port cannot be had, and `std::invalid_argument` if the address is malformed.
  explicit server(router routes, server_options options = {});
  server(const server&) = delete;
  server& operator=(const server&) = delete;
  /// `serve` must have ended.
  ~server();

  /// Serves until a drain has ended. Connections and their requests are its descendants, and inherit its context.
  /// If cancelled, it cancels every request at once, and waits for them. A second call throws `std::logic_error`.
  [[nodiscard]] task<> serve();

  /// Begins a graceful end: stops accepting, closes idle connections, lets requests finish for `drain_timeout` and then
  /// cancels them. Callable from any thread, any number of times, also before `serve`.
  void drain();

  /// The port that it listens on.
  [[nodiscard]] std::uint16_t port() const;
  /// Such as "http://127.0.0.1:8080".
  [[nodiscard]] std::string url() const;
  /// Its figures, which each loop may be changing as they are read. Callable from any thread.
  [[nodiscard]] server_stats stats() const;

 private:
  class acceptor;
  std::unique_ptr<acceptor> acceptor_;
};

}  // namespace heddle::http
