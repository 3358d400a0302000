#include <heddle/io/unix_socket.hpp>

#include <heddle/time.hpp>

#include "system_calls.hpp"

#include <algorithm>

namespace heddle::io {

unix_socket::unix_socket(int fd) : unix_socket(detail::adopt(fd), detail::prepared) {}

task<result<unix_socket>> unix_socket::dial(std::string path) {
  using std::chrono::milliseconds;
  const auto address = detail::socket_address::of_path(path);
  if (!address) co_return {{}, address.error};
  const int fd = detail::open_socket(AF_UNIX, SOCK_STREAM);
  if (fd < 0) co_return {{}, detail::last_error()};
  unix_socket socket(fd, detail::prepared);
  for (milliseconds pause(1);; pause = std::min(pause * 2, milliseconds(64))) {
    const result<> reached = co_await socket.reach(address.value);
    if (reached) co_return {std::move(socket)};
    if (!reached.would_block()) co_return {{}, reached.error};
    co_await sleep_for(pause);
  }
}

task_operation<unix_socket> unix_socket::connect(const std::string& path) {
  return {dial(path), "connecting to", path};
}

std::pair<unix_socket, unix_socket> unix_socket::pair() {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends.data()) < 0) {
    detail::throw_error(detail::last_error(), "making a pair of sockets");
  }
  detail::unique_fd second(ends[1]);
  return {unix_socket(ends[0], detail::prepared), unix_socket(second.release(), detail::prepared)};
}

unix_listener::unix_listener(std::string_view path, int backlog)
    : unix_listener(open(path, backlog).or_throw("listening on", path)) {}

result<unix_listener> unix_listener::open(std::string_view path, int backlog) {
  const auto address = detail::socket_address::of_path(path);
  if (!address) return {{}, address.error};
  detail::unique_fd fd(detail::open_socket(AF_UNIX, SOCK_STREAM));
  if (fd.get() < 0 || ::bind(fd.get(), address.value.get(), address.value.size) < 0 ||
      ::listen(fd.get(), backlog) < 0) {
    return {{}, detail::last_error()};
  }
  return {unix_listener(fd.release(), detail::prepared)};
}

}  // namespace heddle::io
