#pragma once

#include <heddle/dispatcher.hpp>

#include <utility>

namespace heddle::detail {

/// How long one thread of a pool has been awake. It is under the pool's mutex.
class time_awake {
 public:
  void wake_up(time_point now = time_point::clock::now()) noexcept { since_ = now; }
  void fall_asleep(time_point now = time_point::clock::now()) noexcept {
    before_ += now - std::exchange(since_, never);
  }

  void add_to(dispatcher_statistics& figures) const noexcept {
    figures.busy_time += before_;
    if (since_ == never) return;
    figures.busy_time += time_point::clock::now() - since_;
    ++figures.busy_threads;
  }

 private:
  duration before_{};
  time_point since_ = never;
};

}  // namespace heddle::detail
