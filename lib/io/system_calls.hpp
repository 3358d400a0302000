#pragma once

#include <heddle/io/bytes.hpp>
#include <heddle/io/endpoint.hpp>
#include <heddle/io/result.hpp>

#include "descriptor_state.hpp"

#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <utility>

namespace heddle::io::detail {

inline std::error_code last_error() noexcept { return {errno, std::system_category()}; }

/// The error of a call that gives a negative number when it fails.
inline std::error_code error_of(long returned) noexcept { return returned < 0 ? last_error() : std::error_code(); }

template <class Call>
auto uninterrupted(Call call) noexcept {
  auto returned = call();
  while (returned < 0 && errno == EINTR) returned = call();
  return returned;
}

/// Owns a descriptor while it is being prepared.
class unique_fd {
 public:
  explicit unique_fd(int fd) noexcept : fd_(fd) {}
  unique_fd(const unique_fd&) = delete;
  unique_fd& operator=(const unique_fd&) = delete;
  ~unique_fd() {
    if (fd_ >= 0) ::close(fd_);
  }

  [[nodiscard]] int get() const noexcept { return fd_; }
  [[nodiscard]] int release() noexcept { return std::exchange(fd_, -1); }

 private:
  int fd_;
};

/// Stops `fd` blocking and gives it back, or closes it and throws.
int adopt(int fd);

inline std::array<iovec, 2> gather(bytes data, bytes more) noexcept {
  return {{{const_cast<char*>(data.data()), data.size()}, {const_cast<char*>(more.data()), more.size()}}};
}

/// As `write`, but a pipe without a reader raises no SIGPIPE.
ssize_t write_without_signal(int fd, bytes data, bytes more = {}) noexcept;

inline int open_socket(int family, int type) noexcept {
  return ::socket(family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

/// Gives the error of `call(fd)`, during which no other thread can close the number and have it reused.
template <class Call>
std::error_code with_number(descriptor_state* state, Call call) noexcept {
  const int fd = state != nullptr ? state->begin_call() : -1;
  if (fd < 0) return errc::closed;
  const std::error_code error = call(fd);
  state->end_call();
  return error;
}

template <class Value>
std::error_code set_option(int fd, int level, int name, const Value& value) noexcept {
  return error_of(::setsockopt(fd, level, name, &value, sizeof value));
}

template <class Value>
std::error_code set_option(descriptor_state* state, int level, int name, const Value& value) noexcept {
  return with_number(state, [&](int fd) { return set_option(fd, level, name, value); });
}

/// An address as the system takes and gives it.
class socket_address {
 public:
  /// Room for the system to fill.
  socket_address() = default;
  explicit socket_address(const endpoint& ip) noexcept;

  /// A Unix socket's path, or with a leading zero its abstract name.
  [[nodiscard]] static result<socket_address> of_path(std::string_view path) noexcept;

  [[nodiscard]] static endpoint local_of(descriptor_state* socket) noexcept;
  [[nodiscard]] static endpoint peer_of(descriptor_state* socket) noexcept;

  /// An IPv4 address that an IPv6 socket has mapped comes out as IPv4.
  [[nodiscard]] static endpoint to_endpoint(const sockaddr& address) noexcept;

  /// The form in which an IPv6 socket takes `ip`.
  [[nodiscard]] static socket_address mapped(endpoint ip) noexcept;

  [[nodiscard]] int family() const noexcept { return storage_.ss_family; }
  [[nodiscard]] sockaddr* get() noexcept { return reinterpret_cast<sockaddr*>(&storage_); }
  [[nodiscard]] const sockaddr* get() const noexcept { return reinterpret_cast<const sockaddr*>(&storage_); }

  socklen_t size = sizeof(sockaddr_storage);

 private:
  sockaddr_storage storage_{};
};

}  // namespace heddle::io::detail
