#pragma once

#include <heddle/io/bytes.hpp>
#include <heddle/io/descriptor.hpp>
#include <heddle/io/endpoint.hpp>

#include <cstddef>
#include <optional>

namespace heddle::io {

/// How much of the buffer a datagram has filled, and who sent it.
struct datagram {
  std::size_t size = 0;
  endpoint sender;
};

namespace detail {

class receive_wait : public descriptor_wait {
 public:
  receive_wait(descriptor_state* socket, buffer room) noexcept : descriptor_wait(socket, can_read), room_(room) {}
  [[nodiscard]] const char* what() const noexcept override { return "the receipt of a datagram"; }
  io::result<datagram> result() const noexcept { return {received_, error()}; }

 private:
  progress attempt(int fd) noexcept final;

  buffer room_;
  datagram received_;
};

class send_wait : public descriptor_wait {
 public:
  send_wait(descriptor_state* socket, bytes data, std::optional<endpoint> peer = {}, bool from_v6 = false) noexcept
      : descriptor_wait(socket, can_write), data_(data), peer_(peer), from_v6_(from_v6) {}
  [[nodiscard]] const char* what() const noexcept override { return "the sending of a datagram"; }
  io::result<> result() const noexcept { return {error()}; }

 private:
  progress attempt(int fd) noexcept final;

  bytes data_;
  std::optional<endpoint> peer_;
  bool from_v6_;
};

}  // namespace detail

/// A UDP socket. Any number of tasks may send and receive on it at once.
class udp_socket final : public descriptor {
 public:
  /// A socket that is closed.
  udp_socket() = default;
  /// Binds to `local`, or throws `std::system_error`. On `::` it speaks IPv4 too. Callable outside a task.
  explicit udp_socket(const endpoint& local);

  /// As the constructor, giving the error where that throws.
  static result<udp_socket> open(const endpoint& local);

  /// Waits for a datagram. One that does not fit fails with `errc::datagram_too_large`, and the rest of it is gone.
  /// If cancelled, none was taken.
  operation<detail::receive_wait> receive(buffer room) noexcept { return {state(), room}; }

  /// Sends one datagram. If cancelled, it was not sent.
  operation<detail::send_wait> send_to(bytes data, const endpoint& peer) noexcept { return {state(), data, peer, v6_}; }

  /// Fixes the peer for `send`, and hears from no other. If nothing listens there, a later operation fails with
  /// `std::errc::connection_refused`.
  std::error_code connect(const endpoint& peer) noexcept;

  /// As `send_to`, to the peer that `connect` fixed.
  operation<detail::send_wait> send(bytes data) noexcept { return {state(), data}; }

  /// Where it is bound, with the port that the system chose for port 0.
  [[nodiscard]] endpoint local_endpoint() const noexcept;

 private:
  bool v6_ = false;
};

}  // namespace heddle::io
