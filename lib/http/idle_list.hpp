#pragma once

#include <heddle/scope.hpp>
#include <heddle/time.hpp>

#include "connection.hpp"

namespace heddle::http::detail {

/// One loop's connections that wait for a request under the same timeout. They join at the back, so they expire in
/// order, and one timer serves them all: a request costs no timer, and an idle connection only its links.
class idle_list {
 public:
  explicit idle_list(duration timeout) : timeout_(timeout) {}

  /// The timer is a daemon of `keeper`, and ends when the list is empty.
  void add(connection& idle, scope& keeper) {
    idle.deadline = time_after(now(), timeout_);
    waiting_.push_back(idle);
    if (sweeper_.done()) sweeper_ = keeper.launch_daemon([this] { return sweep(); });
  }

  void expire_all() {
    while (connection* idle = waiting_.first()) idle->expire();
  }

 private:
  task<> sweep() {
    while (connection* oldest = waiting_.first()) {
      if (const time_point deadline = oldest->deadline; deadline > now()) {
        co_await sleep_until(deadline);
      } else {
        oldest->expire();
      }
    }
  }

  duration timeout_;
  intrusive_list<connection> waiting_;
  job sweeper_;
};

}  // namespace heddle::http::detail
