#include <heddle/io/udp.hpp>

#include "system_calls.hpp"

#include <netinet/in.h>

namespace heddle::io {

using detail::socket_address;

namespace {

socket_address address_for(bool v6_socket, const endpoint& peer) noexcept {
  return v6_socket ? socket_address::mapped(peer) : socket_address(peer);
}

}  // namespace

detail::progress detail::receive_wait::attempt(int fd) noexcept {
  socket_address sender;
  iovec part{room_.data(), room_.size()};
  msghdr message{};
  message.msg_name = sender.get();
  message.msg_namelen = sender.size;
  message.msg_iov = &part;
  message.msg_iovlen = 1;
  const ssize_t count = ::recvmsg(fd, &message, 0);
  if (count < 0) return failed();
  received_ = {static_cast<std::size_t>(count), socket_address::to_endpoint(*sender.get())};
  return (message.msg_flags & MSG_TRUNC) != 0 ? failed(errc::datagram_too_large) : progress::done;
}

detail::progress detail::send_wait::attempt(int fd) noexcept {
  const socket_address address = address_for(from_v6_, peer_.value_or(endpoint()));
  const ssize_t count =
      ::sendto(fd, data_.data(), data_.size(), MSG_NOSIGNAL, peer_ ? address.get() : nullptr, peer_ ? address.size : 0);
  return count < 0 ? failed() : progress::done;
}

udp_socket::udp_socket(const endpoint& local) : udp_socket(open(local).or_throw("binding to", local.to_string())) {}

result<udp_socket> udp_socket::open(const endpoint& local) {
  const socket_address address(local);
  detail::unique_fd fd(detail::open_socket(address.family(), SOCK_DGRAM));
  std::error_code error = detail::error_of(fd.get());
  if (!error && local.is_v6()) error = detail::set_option(fd.get(), IPPROTO_IPV6, IPV6_V6ONLY, 0);
  if (!error) error = detail::error_of(::bind(fd.get(), address.get(), address.size));
  if (error) return {{}, error};
  udp_socket bound;
  bound.take_over(fd.release(), detail::descriptor_kind::socket);
  bound.v6_ = local.is_v6();
  return {std::move(bound)};
}

std::error_code udp_socket::connect(const endpoint& peer) noexcept {
  const socket_address address = address_for(v6_, peer);
  return detail::with_number(state(),
                             [&](int fd) { return detail::error_of(::connect(fd, address.get(), address.size)); });
}

endpoint udp_socket::local_endpoint() const noexcept { return socket_address::local_of(state()); }

}  // namespace heddle::io
