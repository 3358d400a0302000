#pragma once

#include <heddle/io/socket.hpp>

#include <string>
#include <string_view>
#include <utility>

namespace heddle::io {

/// A connection within one machine. A path that starts with a zero byte is one of Linux's abstract names.
class unix_socket final : public stream_socket {
 public:
  /// A socket that is closed.
  unix_socket() = default;
  /// Takes over a connected socket, and stops it blocking. If that fails it closes it and throws `std::system_error`.
  explicit unix_socket(int fd);
  unix_socket(int fd, detail::prepared_t /*tag*/) : stream_socket(fd, detail::descriptor_kind::socket) {}

  /// Connects, waiting while the listener's backlog is full. If cancelled, the attempt is closed.
  static task_operation<unix_socket> connect(const std::string& path);

  /// Two sockets that are connected to each other. Throws `std::system_error`. Callable outside a task.
  [[nodiscard]] static std::pair<unix_socket, unix_socket> pair();

 private:
  static task<result<unix_socket>> dial(std::string path);
};

/// Takes connections at a path. It removes no file: a path that exists fails with `std::errc::address_in_use`, and the
/// socket's file outlasts the listener.
class unix_listener final : public listener<unix_socket> {
 public:
  /// A listener that is closed.
  unix_listener() = default;
  /// Listens, or throws `std::system_error`. Callable outside a task.
  explicit unix_listener(std::string_view path, int backlog = default_backlog);

  /// As the constructor, giving the error where that throws.
  static result<unix_listener> open(std::string_view path, int backlog = default_backlog);

 private:
  unix_listener(int fd, detail::prepared_t /*tag*/) : listener(fd) {}
};

}  // namespace heddle::io
