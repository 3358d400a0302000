#pragma once

#include <heddle/sync/channel.hpp>

#include <memory>
#include <vector>

#include "idle_list.hpp"
#include "server_state.hpp"

namespace heddle::http::detail {

class session;

/// The part of a server that runs on one loop. Other threads touch only `arrivals` and `figures`.
class worker {
 public:
  explicit worker(server_state& shared);
  worker(const worker&) = delete;
  worker& operator=(const worker&) = delete;
  ~worker();

  /// Serves each of `arrivals` as a child. Once that is closed, it drains, and ends with its last connection.
  task<> run();

  /// Lends `awake` a session until it has no request left. Gives false if it is then to be closed.
  task<bool> serve_requests(connection& awake);

  /// Starts the time that a connection may wait for a request.
  void note_idle(connection& idle);

  [[nodiscard]] bool draining() const { return draining_; }

  server_state& server;
  loop_figures& figures;
  channel<connection> arrivals;

 private:
  class loan;

  task<> take_arrivals(scope& connections);
  task<> close_idle_after_grace();

  scope* connections_ = nullptr;
  idle_list fresh_;
  idle_list kept_alive_;
  idle_list parting_;  // became idle during a drain
  std::vector<std::unique_ptr<session>> spare_sessions_;
  std::size_t spare_bytes_ = 0;
  bool draining_ = false;
  bool grace_over_ = false;
};

}  // namespace heddle::http::detail
