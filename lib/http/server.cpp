#include <heddle/dispatchers/event_loop.hpp>
#include <heddle/dispatchers/runtime.hpp>
#include <heddle/http/server.hpp>
#include <heddle/on_exit.hpp>
#include <heddle/sync/event.hpp>
#include <heddle/when_any.hpp>

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>
#include <stdexcept>

#include "worker.hpp"

namespace heddle::http {
namespace {

using namespace std::chrono_literals;

constexpr auto accept_pause = 20ms;
constexpr auto complaint_interval = 10s;
// How many connections more than the least busy loop another may have, and still be given its turn.
constexpr std::size_t tolerated_imbalance = 8;
// A 503 holds a descriptor until its client has gone, and may cost a TLS handshake.
constexpr std::size_t max_being_shed = 64;
constexpr auto overlong_turn = std::chrono::milliseconds(20);

io::endpoint endpoint_of(const server_options& options) {
  return options.address == "localhost" ? io::endpoint::loopback(options.port)
                                        : io::endpoint(options.address, options.port);
}

// By default the kernel queues megabytes for a slow client, and reports room only when a third has gone: a client that
// reads steadily would seem to make no progress. Accepted sockets inherit the setting.
void limit_unsent_bytes(const io::tcp_listener& listener) {
  const int bytes = 128 * 1024;
  ::setsockopt(listener.native_handle(), IPPROTO_TCP, TCP_NOTSENT_LOWAT, &bytes, sizeof bytes);
}

}  // namespace

/// Takes connections on the dispatcher that awaits `serve`, and hands each to a worker.
class server::acceptor {
 public:
  acceptor(router routes, server_options options)
      : shared(std::move(routes), std::move(options)),
        listener_(endpoint_of(shared.options)),
        local_(listener_.local_endpoint()) {
    limit_unsent_bytes(listener_);
  }

  task<> serve() {
    if (served_.exchange(true)) throw std::logic_error("heddle: a server serves once: make another to serve again");
    const on_exit at_end([this] { close(); });
    co_await with_scope([this](scope& loops) { return serve_in(loops); });
  }

  void drain() { drain_signal_.set(); }
  [[nodiscard]] const io::endpoint& local() const { return local_; }

  detail::server_state shared;

 private:
  task<> serve_in(scope& loops) {
    std::vector<job> running;
    loops_ = choose_loops();
    for (dispatcher* where : loops_) {
      detail::worker& added = *workers_.emplace_back(std::make_unique<detail::worker>(shared));
      running.push_back(loops.launch(named("http server") + *where, [&added] { return added.run(); }));
    }
    co_await when_any([this] { return accept_all(); }, [this] { return drain_signal_.wait(); });

    // Closing resets the connections in the backlog, whose clients may have sent a request. It comes before any client
    // is told to reconnect, so that few are caught between these two lines.
    while (auto waiting = listener_.try_accept()) hand_over(std::move(waiting.value));
    listener_.close();
    for (const auto& each : workers_) each->arrivals.close();

    loops.launch_daemon([this, running]() -> task<> {
      co_await sleep_for(shared.options.limits.drain_timeout);
      for (const job& each : running) each.cancel();
    });
  }

  [[nodiscard]] std::vector<dispatcher*> choose_loops() const {
    runtime* const group = runtime::current();
    if (group == nullptr) return {&resolve(loop)};
    const std::size_t wanted = shared.options.loops;
    std::vector<dispatcher*> chosen(wanted == 0 ? group->loop_count() : std::min(wanted, group->loop_count()));
    for (std::size_t i = 0; i < chosen.size(); ++i) chosen[i] = &group->loop_at(i);
    return chosen;
  }

  task<> accept_all() {
    for (time_point next_complaint;;) {
      io::result<io::tcp_socket> accepted = co_await listener_.accept().no_throw();
      if (accepted) {
        hand_over(std::move(accepted.value));
        continue;
      }
      if (now() >= next_complaint) {
        next_complaint = now() + complaint_interval;
        complain(accepted.error);
      }
      // The connection is still in the backlog, so trying again at once would spin.
      co_await sleep_for(accept_pause);
    }
  }

  static void complain(std::error_code error) {
    const bool lacks_descriptors =
        error == std::errc::too_many_files_open || error == std::errc::too_many_files_open_in_system;
    report_failure(std::make_exception_ptr(std::system_error(
        error, lacks_descriptors
                   ? "heddle: new HTTP connections must wait: raise the limit on descriptors (ulimit -n), "
                     "or set max_connections below it"
                   : "heddle: the HTTP server could not accept a connection, and will try again")));
  }

  // In turn, except that a loop whose connections last longer is passed over, and so is one that is blocked.
  void hand_over(io::tcp_socket accepted) {
    const auto load = [](const auto& each) { return each->figures.connections.load(std::memory_order_relaxed); };
    std::size_t total = 0;
    std::size_t least = load(workers_.front());
    for (const auto& each : workers_) {
      total += load(each);
      least = std::min(least, load(each));
    }
    do {
      turn_ = (turn_ + 1) % workers_.size();
    } while (load(workers_[turn_]) > least + tolerated_imbalance);
    // If all are, this comes full circle.
    for (std::size_t left = loops_.size(); left != 0 && loops_[turn_]->statistics().turn_time > overlong_turn; --left) {
      turn_ = (turn_ + 1) % workers_.size();
    }

    const std::size_t cap = shared.options.limits.max_connections;
    const bool admitted = cap == 0 || total < cap;
    (admitted ? shared.connections_accepted : shared.connections_shed).add(1);
    if (!admitted && shared.connections_being_shed.load(std::memory_order_relaxed) >= max_being_shed) return;
    detail::worker& chosen = *workers_[turn_];
    // It has no bound, and is closed only after the last of these.
    static_cast<void>(chosen.arrivals.try_send(detail::connection(chosen, std::move(accepted), admitted)));
  }

  void close() noexcept {
    listener_.close();
    workers_.clear();
  }

  io::tcp_listener listener_;
  io::endpoint local_;
  heddle::event drain_signal_;
  std::vector<std::unique_ptr<detail::worker>> workers_;
  std::vector<dispatcher*> loops_;  // of the workers
  std::size_t turn_ = 0;
  std::atomic<bool> served_ = false;
};

server::server(router routes, server_options options)
    : acceptor_(std::make_unique<acceptor>(std::move(routes), std::move(options))) {}

server::~server() = default;

task<> server::serve() { return acceptor_->serve(); }

void server::drain() { acceptor_->drain(); }

std::uint16_t server::port() const { return acceptor_->local().port(); }

std::string server::url() const {
  return (acceptor_->shared.options.tls ? "https://" : "http://") + acceptor_->local().to_string();
}

server_stats server::stats() const { return acceptor_->shared.stats(); }

}  // namespace heddle::http
