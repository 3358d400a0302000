#pragma once

#include <heddle/http/server.hpp>

#include <atomic>
#include <cstdint>
#include <deque>
#include <mutex>

namespace heddle::http::detail {

/// A count that one thread changes, without an atomic operation, and that any may read.
class tally {
 public:
  void add(std::int64_t change) { count_.store(get() + static_cast<std::uint64_t>(change), std::memory_order_relaxed); }
  [[nodiscard]] std::uint64_t get() const { return count_.load(std::memory_order_relaxed); }

 private:
  std::atomic<std::uint64_t> count_ = 0;
};

/// One loop's figures, on a cache line of their own.
struct alignas(64) loop_figures {
  std::atomic<std::size_t> connections = 0;  // raised by the acceptor, and lowered by the loop
  tally requests_started;
  tally requests_in_flight;
  tally requests_shed;
};

/// What all of a server's loops share.
class server_state {
 public:
  server_state(router given_routes, server_options given_options)
      : routes(std::move(given_routes)), options(std::move(given_options)) {}

  loop_figures& add_loop() {
    const std::lock_guard held(mutex_);
    return loops_.emplace_back();
  }

  [[nodiscard]] server_stats stats() const {
    server_stats all{.connections_accepted = connections_accepted.get(), .shed = connections_shed.get()};
    const std::lock_guard held(mutex_);
    for (const loop_figures& figures : loops_) {
      all.connections += figures.connections.load(std::memory_order_relaxed);
      all.requests_in_flight += figures.requests_in_flight.get();
      all.requests_started += figures.requests_started.get();
      all.shed += figures.requests_shed.get();
    }
    return all;
  }

  const router routes;
  const server_options options;
  tally connections_accepted;
  tally connections_shed;
  /// Those over the cap that are still open. Raised by the acceptor, and lowered by the loops.
  std::atomic<std::size_t> connections_being_shed = 0;
  /// Counted only if there is a cap, since every loop contends for it.
  alignas(64) std::atomic<std::size_t> requests_admitted = 0;

 private:
  mutable std::mutex mutex_;
  std::deque<loop_figures> loops_;
};

}  // namespace heddle::http::detail
