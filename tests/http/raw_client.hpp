#pragma once

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <system_error>
#include <utility>

namespace http_test {

/// A blocking loopback connection that shares no code with the server. What it waits for in vain, it throws for.
class raw_client {
 public:
  /// What `rest` ends with if the connection was reset.
  static constexpr const char* was_reset = "<reset>";

  explicit raw_client(std::uint16_t port) : socket_(::socket(AF_INET, SOCK_STREAM, 0)) {
    sockaddr_in address{};
    address.sin_family = AF_INET;
    address.sin_port = htons(port);
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    const int on = 1;
    ::setsockopt(socket_, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    if (::connect(socket_, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
      const int error = errno;
      ::close(socket_);
      throw std::system_error(error, std::generic_category(), "connect");
    }
  }
  raw_client(raw_client&& other) noexcept
      : socket_(std::exchange(other.socket_, -1)), received_(std::move(other.received_)) {}
  ~raw_client() {
    if (socket_ >= 0) ::close(socket_);
  }

  static bool is_listening(std::uint16_t port) {
    try {
      const raw_client probe(port);
      return true;
    } catch (const std::system_error&) {
      return false;
    }
  }

  void send(const std::string& bytes) const {
    if (!bytes.empty() &&
        ::send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL) != static_cast<ssize_t>(bytes.size())) {
      throw std::system_error(errno, std::generic_category(), "send");
    }
  }
  /// Sends what the system takes of `bytes` without waiting, and gives how much that was.
  [[nodiscard]] std::size_t offer(const std::string& bytes) const {
    return static_cast<std::size_t>(
        std::max<ssize_t>(0, ::send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT)));
  }
  void reset() {
    const linger none{.l_onoff = 1, .l_linger = 0};
    ::setsockopt(socket_, SOL_SOCKET, SO_LINGER, &none, sizeof none);
    ::close(std::exchange(socket_, -1));
  }
  void close_sending_side() const { ::shutdown(socket_, SHUT_WR); }

  [[nodiscard]] bool readable_within(std::chrono::milliseconds patience) const {
    pollfd watched{socket_, POLLIN, 0};
    return ::poll(&watched, 1, static_cast<int>(patience.count())) > 0;
  }

  char peek() {
    while (received_.empty()) need_more();
    return received_.front();
  }

  std::string take(std::size_t count) {
    while (received_.size() < count) need_more();
    std::string taken = received_.substr(0, count);
    received_.erase(0, count);
    return taken;
  }

  std::string until(const std::string& end) {
    while (received_.find(end) == std::string::npos) need_more();
    return take(received_.find(end) + end.size());
  }

  std::string head() { return until("\r\n\r\n"); }

  /// The status and body of a response that has a length, as in "200 hello".
  std::string response() {
    const std::string text = head();
    if (!text.starts_with("HTTP/1.1 ")) throw std::runtime_error("not a response: " + text);
    return text.substr(9, 4) + take(std::stoul(text.substr(text.find("Content-Length: ") + 16)));
  }

  /// All up to the end of the connection.
  std::string rest() {
    while (receive()) {
    }
    return std::exchange(received_, {});
  }

 private:
  bool receive() {
    if (!readable_within(std::chrono::seconds(60))) throw std::runtime_error("nothing came after: " + received_);
    std::array<char, 4096> piece{};
    const ssize_t size = ::recv(socket_, piece.data(), piece.size(), 0);
    received_ += size < 0 ? was_reset : std::string(piece.data(), static_cast<std::size_t>(size));
    return size > 0;
  }

  void need_more() {
    if (!receive()) throw std::runtime_error("the connection ended after: " + received_);
  }

  int socket_;
  std::string received_;
};

}  // namespace http_test
