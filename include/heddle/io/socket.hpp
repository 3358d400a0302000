#pragma once

#include <heddle/io/descriptor_stream.hpp>
#include <heddle/io/endpoint.hpp>

#include <concepts>

namespace heddle::io {

namespace detail {
class socket_address;
}

/// A connected TCP or Unix socket.
class stream_socket : public descriptor_stream {
 public:
  /// Tells the peer that nothing more will be written, after what has been. Reading goes on.
  std::error_code shutdown_send() noexcept;

  /// Closes with a reset, so that the peer gets an error and cannot take what it has read for the whole.
  void abort() noexcept;

  /// Waits until the peer has stopped sending or the connection has failed, even behind data that is still unread.
  /// It takes no data, so other tasks may read and write meanwhile. If cancelled, it ends at once.
  operation<detail::readiness_wait> wait_peer_closed() noexcept { return {state(), detail::peer_closed}; }

  /// As `wait_peer_closed`, until the connection is dead in both directions: reset, timed out, or shut by both sides.
  operation<detail::readiness_wait> wait_error() noexcept { return {state(), detail::broken}; }

  /// Waits until `try_read` or `try_write` is worth calling, for protocols that need either. If cancelled, it ends at
  /// once.
  operation<detail::readiness_wait> wait_readable_or_writable() noexcept {
    return {state(), std::uint8_t{detail::can_read | detail::can_write}};
  }

 protected:
  stream_socket() = default;
  stream_socket(int fd, detail::descriptor_kind kind) : descriptor_stream(fd, kind) {}

  /// Connects a new socket. If cancelled, the caller closes it.
  task<result<>> reach(const detail::socket_address& peer);

 private:
  task<result<>> end_output() final;
};

namespace detail {

/// Marks a descriptor that heddle made, and that so needs no preparing.
inline constexpr struct prepared_t {
} prepared;

class accept_base : public descriptor_wait {
 public:
  explicit accept_base(descriptor_state* listener) noexcept : descriptor_wait(listener, can_read) {}
  [[nodiscard]] const char* what() const noexcept override { return "an accept"; }

 protected:
  accept_base(const accept_base&) = default;
  ~accept_base() = default;

  int accepted_ = -1;  // A completed operation always has its result taken, so this needs no guard.
  endpoint peer_;

 private:
  progress attempt(int fd) noexcept final;
};

template <class Socket>
class accept_wait : public accept_base {
 public:
  using accept_base::accept_base;
  io::result<Socket> result() const {
    if (accepted_ < 0) return {{}, error()};
    if constexpr (std::constructible_from<Socket, int, prepared_t, endpoint>) {
      return {Socket(accepted_, prepared, peer_)};
    } else {
      return {Socket(accepted_, prepared)};
    }
  }
};

}  // namespace detail

/// The system lowers this to its own limit.
inline constexpr int default_backlog = 65535;

/// A socket that takes connections. Several tasks may accept from it at once, on any dispatchers.
template <std::derived_from<stream_socket> Socket>
class listener : public descriptor {
 public:
  /// Waits for a connection. If cancelled, none was taken, and the listener still works.
  ///
  /// With no descriptor left it fails with `std::errc::too_many_files_open`, and the connection stays in the backlog:
  /// sleep a little before accepting again.
  operation<detail::accept_wait<Socket>> accept() noexcept { return operation<detail::accept_wait<Socket>>(state()); }

  /// As `accept`, but with no connection waiting the result says `would_block()`. Callable outside a task.
  result<Socket> try_accept() {
    detail::accept_wait<Socket> once(state());
    once.try_once();
    return once.result();
  }

 protected:
  listener() = default;
  explicit listener(int fd) : descriptor(fd, detail::descriptor_kind::socket) {}
};

}  // namespace heddle::io
