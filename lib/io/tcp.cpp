#include <heddle/io/tcp.hpp>

#include "system_calls.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>

namespace heddle::io {

using detail::socket_address;

namespace {

/// What a listener has set, the connections that it accepts inherit.
int without_delay(int fd) noexcept {
  detail::set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
  return fd;
}

}  // namespace

tcp_socket::tcp_socket(int fd) : tcp_socket(without_delay(detail::adopt(fd)), detail::prepared, {}) {
  peer_ = socket_address::peer_of(state());
}

task<result<tcp_socket>> tcp_socket::dial(endpoint peer) {
  const socket_address address(peer);
  const int fd = detail::open_socket(address.family(), SOCK_STREAM);
  if (fd < 0) co_return {{}, detail::last_error()};
  tcp_socket socket(without_delay(fd), detail::prepared, peer);
  const result<> reached = co_await socket.reach(address);
  if (!reached) co_return {{}, reached.error};
  // With nobody listening on a local port, the system may pick that very port for this side, and join it to itself.
  if (socket.local_endpoint() == peer) co_return {{}, std::error_code(ECONNREFUSED, std::system_category())};
  co_return {std::move(socket)};
}

task_operation<tcp_socket> tcp_socket::connect(const endpoint& peer) {
  return {dial(peer), "connecting to", peer.to_string()};
}

endpoint tcp_socket::local_endpoint() const noexcept { return socket_address::local_of(state()); }

std::error_code tcp_socket::set_no_delay(bool on) noexcept {
  return detail::set_option(state(), IPPROTO_TCP, TCP_NODELAY, int{on});
}

tcp_listener::tcp_listener(const endpoint& local, const listen_options& options)
    : tcp_listener(open(local, options).or_throw("listening on", local.to_string())) {}

tcp_listener::tcp_listener(int fd) : listener(without_delay(detail::adopt(fd))) {}

result<tcp_listener> tcp_listener::open(const endpoint& local, const listen_options& options) {
  const socket_address address(local);
  detail::unique_fd fd(detail::open_socket(address.family(), SOCK_STREAM));
  std::error_code error = detail::error_of(fd.get());
  if (!error) error = detail::set_option(fd.get(), SOL_SOCKET, SO_REUSEADDR, 1);
  if (!error && options.reuse_port) error = detail::set_option(fd.get(), SOL_SOCKET, SO_REUSEPORT, 1);
  if (!error && local.is_v6()) error = detail::set_option(fd.get(), IPPROTO_IPV6, IPV6_V6ONLY, int{options.v6_only});
  if (!error) error = detail::error_of(::bind(without_delay(fd.get()), address.get(), address.size));
  if (!error) error = detail::error_of(::listen(fd.get(), options.backlog));
  if (error) return {{}, error};
  return {tcp_listener(fd.release())};
}

endpoint tcp_listener::local_endpoint() const noexcept { return socket_address::local_of(state()); }

}  // namespace heddle::io
