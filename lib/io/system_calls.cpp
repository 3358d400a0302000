#include "system_calls.hpp"

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/un.h>

#include <csignal>
#include <cstddef>
#include <cstring>

namespace heddle::io::detail {

namespace {

constexpr std::array<std::uint8_t, 12> mapped_prefix{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};

}  // namespace

int adopt(int fd) {
  unique_fd owned(fd);
  const int flags = ::fcntl(fd, F_GETFL);
  if (flags < 0 || ::fcntl(fd, F_SETFL, flags | O_NONBLOCK) < 0) throw_error(last_error(), "taking over a descriptor");
  return owned.release();
}

// A pipe has no `MSG_NOSIGNAL`. So the signal is held back during the write, and taken if the write raised it.
ssize_t write_without_signal(int fd, bytes data, bytes more) noexcept {
  sigset_t broken_pipe;
  sigset_t before;
  sigset_t pending;
  sigemptyset(&broken_pipe);
  sigaddset(&broken_pipe, SIGPIPE);
  ::pthread_sigmask(SIG_BLOCK, &broken_pipe, &before);
  const bool was_pending =
      sigismember(&before, SIGPIPE) == 1 && ::sigpending(&pending) == 0 && sigismember(&pending, SIGPIPE) == 1;

  const ssize_t count = uninterrupted([&] { return ::writev(fd, gather(data, more).data(), 2); });
  const int error = errno;
  // A reader that goes in the middle of a write leaves a short count, and the signal too.
  const bool raised = count < 0 ? error == EPIPE : static_cast<std::size_t>(count) < data.size() + more.size();
  if (raised && !was_pending) {
    const timespec no_wait{};
    uninterrupted([&] { return ::sigtimedwait(&broken_pipe, nullptr, &no_wait); });
  }
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
  errno = error;
  return count;
}

socket_address::socket_address(const endpoint& ip) noexcept {
  if (ip.v6_) {
    sockaddr_in6 v6{};
    v6.sin6_family = AF_INET6;
    v6.sin6_port = htons(ip.port_);
    v6.sin6_scope_id = ip.zone_;
    std::memcpy(&v6.sin6_addr, ip.address_.data(), sizeof v6.sin6_addr);
    std::memcpy(&storage_, &v6, size = sizeof v6);
  } else {
    sockaddr_in v4{};
    v4.sin_family = AF_INET;
    v4.sin_port = htons(ip.port_);
    std::memcpy(&v4.sin_addr, ip.address_.data(), sizeof v4.sin_addr);
    std::memcpy(&storage_, &v4, size = sizeof v4);
  }
}

socket_address socket_address::mapped(endpoint ip) noexcept {
  if (!std::exchange(ip.v6_, true)) {
    std::memcpy(&ip.address_[mapped_prefix.size()], ip.address_.data(), sizeof(in_addr));
    std::memcpy(ip.address_.data(), mapped_prefix.data(), mapped_prefix.size());
  }
  return socket_address(ip);
}

result<socket_address> socket_address::of_path(std::string_view path) noexcept {
  sockaddr_un named{};
  const bool abstract = path.starts_with('\0');
  if (path.empty() || (!abstract && path.contains('\0'))) {
    return {{}, std::make_error_code(std::errc::invalid_argument)};
  }
  if (path.size() >= sizeof named.sun_path) return {{}, std::make_error_code(std::errc::filename_too_long)};
  named.sun_family = AF_UNIX;
  path.copy(named.sun_path, path.size());
  socket_address made;
  made.size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + path.size() + (abstract ? 0 : 1));
  std::memcpy(&made.storage_, &named, sizeof named);
  return {made};
}

endpoint socket_address::to_endpoint(const sockaddr& address) noexcept {
  endpoint ip;
  if (address.sa_family == AF_INET) {
    sockaddr_in v4;
    std::memcpy(&v4, &address, sizeof v4);
    ip.port_ = ntohs(v4.sin_port);
    std::memcpy(ip.address_.data(), &v4.sin_addr, sizeof v4.sin_addr);
  } else if (address.sa_family == AF_INET6) {
    sockaddr_in6 v6;
    std::memcpy(&v6, &address, sizeof v6);
    ip.port_ = ntohs(v6.sin6_port);
    ip.zone_ = v6.sin6_scope_id;
    ip.v6_ = std::memcmp(&v6.sin6_addr, mapped_prefix.data(), mapped_prefix.size()) != 0;
    const std::size_t skipped = ip.v6_ ? 0 : mapped_prefix.size();
    std::memcpy(ip.address_.data(), &v6.sin6_addr.s6_addr[skipped], sizeof v6.sin6_addr - skipped);
  }
  return ip;
}

endpoint socket_address::local_of(descriptor_state* socket) noexcept {
  socket_address found;
  with_number(socket, [&](int fd) { return error_of(::getsockname(fd, found.get(), &found.size)); });
  return to_endpoint(*found.get());
}

endpoint socket_address::peer_of(descriptor_state* socket) noexcept {
  socket_address found;
  with_number(socket, [&](int fd) { return error_of(::getpeername(fd, found.get(), &found.size)); });
  return to_endpoint(*found.get());
}

}  // namespace heddle::io::detail
