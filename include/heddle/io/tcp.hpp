#pragma once

#include <heddle/io/endpoint.hpp>
#include <heddle/io/socket.hpp>

#include <cstdint>
#include <string>

namespace heddle::io {

/// A TCP connection. Small writes are sent at once: Nagle's algorithm is off.
class tcp_socket final : public stream_socket {
 public:
  /// A socket that is closed.
  tcp_socket() = default;
  /// Takes over a connected socket, and stops it blocking. If that fails it closes it and throws `std::system_error`.
  explicit tcp_socket(int fd);
  tcp_socket(int fd, detail::prepared_t /*tag*/, const endpoint& peer)
      : stream_socket(fd, detail::descriptor_kind::tcp), peer_(peer) {}

  /// Connects to an address. If cancelled, the attempt is closed.
  static task_operation<tcp_socket> connect(const endpoint& peer);

  /// Looks up `host`, as `io::lookup` does, and connects to the first of its addresses that answers. They are tried
  /// with IPv6 and IPv4 taking turns, and one that is silent for 250 ms no longer holds up the next.
  /// If all fail, the error is the first one's. If cancelled, it ends at once and every attempt is closed.
  static task_operation<tcp_socket> connect(std::string host, std::uint16_t port);

  /// This side's address. It is `0.0.0.0:0` once the system no longer knows it.
  [[nodiscard]] endpoint local_endpoint() const noexcept;
  /// The address that was connected to, or accepted from. It stays known after a reset or a close.
  [[nodiscard]] endpoint peer_endpoint() const noexcept { return peer_; }

  /// False turns Nagle's algorithm on, which gathers small writes at the cost of delay.
  std::error_code set_no_delay(bool on) noexcept;

 private:
  static task<result<tcp_socket>> dial(endpoint peer);

  endpoint peer_;
};

/// How a `tcp_listener` listens.
struct listen_options {
  /// How many connections may wait to be accepted.
  int backlog = default_backlog;
  /// Lets several listeners of one user have the same port, and share its connections.
  bool reuse_port = false;
  /// Makes a listener on `::` refuse IPv4, which by default it takes too.
  bool v6_only = false;
};

/// Takes TCP connections. A port that was in use a moment ago can be listened on again at once.
class tcp_listener final : public listener<tcp_socket> {
 public:
  /// A listener that is closed.
  tcp_listener() = default;
  /// Listens, or throws `std::system_error`. Callable outside a task.
  explicit tcp_listener(const endpoint& local, const listen_options& options = {});
  /// Takes over a socket that is listening, such as one from systemd, as `tcp_socket` does a connected one.
  explicit tcp_listener(int fd);

  /// As the constructor, giving the error where that throws.
  static result<tcp_listener> open(const endpoint& local, const listen_options& options = {});

  /// Where it listens, with the port that the system chose for port 0.
  [[nodiscard]] endpoint local_endpoint() const noexcept;
};

}  // namespace heddle::io
