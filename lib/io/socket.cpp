#include <heddle/io/socket.hpp>

#include "system_calls.hpp"

#include <algorithm>
#include <array>

namespace heddle::io {

namespace detail {

namespace {

/// Calling `connect` again tells how the first call is getting on.
class connect_wait final : public descriptor_wait {
 public:
  connect_wait(descriptor_state* socket, const socket_address& peer) noexcept
      : descriptor_wait(socket, can_write), peer_(peer) {}
  [[nodiscard]] const char* what() const noexcept override { return "a connection"; }

  io::result<> result() const noexcept {
    return {refused_for_now_ ? std::error_code(EWOULDBLOCK, std::system_category()) : error()};
  }

 private:
  progress attempt(int fd) noexcept override {
    if (::connect(fd, peer_.get(), peer_.size) == 0 || errno == EISCONN) return progress::done;
    if (errno == EINPROGRESS || errno == EALREADY || errno == EINTR) return progress::blocked;
    // A Unix listener's backlog is full, and no event will say when it has room.
    refused_for_now_ = errno == EWOULDBLOCK;
    return refused_for_now_ ? progress::done : failed();
  }

  const socket_address& peer_;
  bool refused_for_now_ = false;
};

}  // namespace

progress accept_base::attempt(int fd) noexcept {
  // These belong to a connection that failed in the backlog, and say nothing of the listener.
  constexpr std::array passing{EINTR,       ECONNABORTED, EPROTO,       ENETDOWN,
                               ENETUNREACH, EHOSTDOWN,    EHOSTUNREACH, ENOPROTOOPT};
  for (;;) {
    socket_address from;
    accepted_ = ::accept4(fd, from.get(), &from.size, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (accepted_ >= 0) {
      peer_ = socket_address::to_endpoint(*from.get());
      return progress::done;
    }
    if (std::find(passing.begin(), passing.end(), errno) == passing.end()) return failed();
  }
}

}  // namespace detail

task<result<>> stream_socket::reach(const detail::socket_address& peer) {
  co_return co_await detail::connect_wait(state(), peer);
}

std::error_code stream_socket::shutdown_send() noexcept {
  return detail::with_number(state(), [](int fd) { return detail::error_of(::shutdown(fd, SHUT_WR)); });
}

void stream_socket::abort() noexcept {
  detail::set_option(state(), SOL_SOCKET, SO_LINGER, linger{.l_onoff = 1, .l_linger = 0});
  close();
}

task<result<>> stream_socket::end_output() { co_return {shutdown_send()}; }

}  // namespace heddle::io
