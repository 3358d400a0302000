// The kernel's limit: one read and one write for each batch of requests, with no parsing, timeouts or state.

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <span>

#include "canned_http.hpp"

namespace {

int checked(int result, const char* call) {
  if (result >= 0) return result;
  std::perror(call);
  std::_Exit(1);
}

int listen_on(std::uint16_t port) {
  const int listener = checked(socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0), "socket");
  const int on = 1;
  checked(setsockopt(listener, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on), "setsockopt");  // Connections inherit it.
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_port = htons(port);
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  checked(bind(listener, reinterpret_cast<sockaddr*>(&address), sizeof address), "bind");
  checked(listen(listener, SOMAXCONN), "listen");
  return listener;
}

void watch(int poller, int socket) {
  epoll_event event{.events = EPOLLIN, .data = {.fd = socket}};
  checked(epoll_ctl(poller, EPOLL_CTL_ADD, socket, &event), "epoll_ctl");
}

bool answer(int connection) {
  static const std::string response = bench::canned_response("Hello, World!");
  static std::array<char, 16384> input;
  static std::string output;
  const ssize_t received = recv(connection, input.data(), input.size(), 0);
  if (received <= 0) return false;
  output.clear();
  for (auto n = bench::count_requests({input.data(), static_cast<std::size_t>(received)}); n > 0; --n)
    output += response;
  return send(connection, output.data(), output.size(), MSG_NOSIGNAL) >= 0;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    std::fputs("usage: bench_epoll_server --port N\n", stderr);
    return 2;
  }
  const int listener = listen_on(static_cast<std::uint16_t>(std::strtoul(argv[2], nullptr, 10)));
  const int poller = checked(epoll_create1(0), "epoll_create1");
  watch(poller, listener);
  std::array<epoll_event, 1024> events{};
  for (;;) {
    const int ready = checked(epoll_wait(poller, events.data(), events.size(), -1), "epoll_wait");
    for (const epoll_event& event : std::span(events).first(ready)) {
      const int socket = event.data.fd;
      if (socket == listener) {
        for (int peer = 0; (peer = accept(listener, nullptr, nullptr)) >= 0;) watch(poller, peer);
      } else if (!answer(socket)) {
        close(socket);
      }
    }
  }
}
