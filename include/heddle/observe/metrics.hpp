#pragma once

#include <heddle/http/router.hpp>
#include <heddle/observe/snapshot.hpp>

#include <functional>
#include <memory>
#include <string>

namespace heddle::observe {

/// A runtime's and a server's figures, in Prometheus's text format. Copies share their counts, and any thread may use
/// them. Only requests are counted as they happen: the rest is read when asked for.
class metrics {
 public:
  /// `server` gives the figures on connections. Without it, `page` shows those of the server that it is served by.
  explicit metrics(subject of = {}, std::function<http::server_stats()> server = {});

  /// Counts and times the requests of `routes` by method, route pattern and status. Those that match no route share
  /// the empty pattern, so that clients cannot make up series.
  void count_requests(http::router& routes) const;

  /// The figures now.
  [[nodiscard]] std::string text() const;

  /// A handler that answers with them: `routes.get("/metrics", meter.page())`. It counts the jobs on the request's
  /// loop.
  [[nodiscard]] http::handler page() const;

 private:
  struct state;
  std::shared_ptr<state> state_;
};

}  // namespace heddle::observe
