// A load client for any protocol whose replies have one length. It sends what it reads on standard input.
//
//   bench_load PORT CONNECTIONS SECONDS RATE REPLY_BYTES < request
//
// It prints the number of replies, the seconds taken, and the 50th, 99th and 99.9th percentile of latency in
// microseconds. Request number i is due at i / RATE seconds, and its latency counts from then, even if every connection
// was busy: a server that stalls is charged for all the requests that it held up. At RATE 0 each connection sends as
// soon as it has its reply. The client spins, to keep time, so give it a core of its own.

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <deque>
#include <stdexcept>
#include <string_view>
#include <system_error>

#include "harness.hpp"

namespace {

template <class Result>
Result checked(Result result, const char* call) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), call);
  return result;
}

struct connection {
  int socket = -1;
  std::string_view unsent;
  std::size_t unreceived = 0;
  double due = 0;
};

class load {
 public:
  load(std::uint16_t port, std::size_t connections, std::string request, std::size_t reply_bytes)
      : request_(std::move(request)), reply_bytes_(reply_bytes), connections_(connections) {
    for (connection& each : connections_) open(each, port);
    // One untimed request each, so that no latency includes the server's accepting the connection.
    while (!idle_.empty()) begin_request(0);
    while (idle_.size() < connections) poll(0);
    latencies_.clear();
  }

  /// The latency of every request, in seconds.
  std::vector<double> run(double seconds, double rate) {
    start_ = std::chrono::steady_clock::now();
    for (double sent = 0;;) {
      const double due = rate > 0 ? sent / rate : elapsed();
      if (due >= seconds && idle_.size() == connections_.size()) return std::move(latencies_);
      if (due < seconds && due <= elapsed() && !idle_.empty()) {
        begin_request(due);
        ++sent;
      } else {
        poll(seconds);
      }
    }
  }

  [[nodiscard]] double elapsed() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

 private:
  void open(connection& peer, std::uint16_t port) {
    peer.socket = checked(socket(AF_INET, SOCK_STREAM, 0), "socket");
    const int on = 1;
    checked(setsockopt(peer.socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on), "setsockopt");
    sockaddr_in address{};
    address.sin_family = AF_INET;
    address.sin_port = htons(port);
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    checked(connect(peer.socket, reinterpret_cast<sockaddr*>(&address), sizeof address), "connect");
    epoll_event event{.events = EPOLLIN | EPOLLOUT | EPOLLET, .data = {.ptr = &peer}};
    checked(epoll_ctl(poller_, EPOLL_CTL_ADD, peer.socket, &event), "epoll_ctl");
    idle_.push_back(&peer);
  }

  void begin_request(double due) {
    connection& peer = *idle_.front();
    idle_.pop_front();
    peer = {.socket = peer.socket, .unsent = request_, .unreceived = reply_bytes_, .due = due};
    send_more(peer);
  }

  void poll(double last_due) {
    bench::verify(elapsed() < last_due + 10, "the server stopped answering");
    std::array<epoll_event, 64> events{};
    const int ready = checked(epoll_wait(poller_, events.data(), events.size(), 0), "epoll_wait");
    for (const epoll_event& event : std::span(events).first(ready)) {
      auto& peer = *static_cast<connection*>(event.data.ptr);
      send_more(peer);
      if ((event.events & EPOLLIN) != 0) receive_more(peer);
    }
  }

  static void send_more(connection& peer) {
    if (peer.unsent.empty()) return;
    const ssize_t sent = send(peer.socket, peer.unsent.data(), peer.unsent.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent < 0 && errno == EAGAIN) return;
    peer.unsent.remove_prefix(checked(sent, "send"));
  }

  void receive_more(connection& peer) {
    const ssize_t result = recv(peer.socket, reply_.data(), reply_.size(), MSG_DONTWAIT);
    if (result < 0 && errno == EAGAIN) return;
    const auto received = static_cast<std::size_t>(checked(result, "recv"));
    bench::verify(received > 0, "the server closed a connection");
    bench::verify(received <= peer.unreceived, "a reply is too long");
    peer.unreceived -= received;
    if (peer.unreceived > 0) return;
    latencies_.push_back(elapsed() - peer.due);
    idle_.push_back(&peer);
  }

  std::string request_;
  std::size_t reply_bytes_;
  // Longer than a reply, so one read always empties the socket, as edge-triggered polling needs.
  std::vector<char> reply_ = std::vector<char>(reply_bytes_ + 1);
  int poller_ = checked(epoll_create1(0), "epoll_create1");
  std::vector<connection> connections_;
  std::deque<connection*> idle_;
  std::vector<double> latencies_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 6) throw std::invalid_argument("usage: bench_load PORT CONNECTIONS SECONDS RATE REPLY_BYTES < request");
  std::string request;
  for (int byte = std::getchar(); byte != EOF; byte = std::getchar()) request += static_cast<char>(byte);
  load client(static_cast<std::uint16_t>(std::stoi(argv[1])), std::stoul(argv[2]), request, std::stoul(argv[5]));
  std::vector<double> latencies = client.run(std::stod(argv[3]), std::stod(argv[4]));
  std::printf("%zu %.6f", latencies.size(), client.elapsed());
  std::sort(latencies.begin(), latencies.end());
  for (const std::size_t per_mille : {500, 990, 999}) {
    std::printf(" %.1f", 1e6 * latencies.at(latencies.size() * per_mille / 1000));
  }
  std::puts("");
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
