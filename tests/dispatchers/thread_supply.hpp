#pragma once

#include <heddle/dispatchers/threads.hpp>

#include <atomic>
#include <system_error>
#include <utility>

/// Stands for the system: counts the threads that it makes, and refuses once its allowance is spent.
class thread_supply {
 public:
  [[nodiscard]] heddle::thread_starter starter() {
    return [this](std::function<void()> body) {
      if (made >= allowed) throw std::system_error(make_error_code(std::errc::resource_unavailable_try_again));
      ++made;
      return std::thread([this, work = std::move(body)] {
        work();
        ++ended;
        ended.notify_all();
      });
    };
  }

  void wait_until_ended(int count) const {
    for (int seen = ended; seen < count; seen = ended) ended.wait(seen);
  }

  std::atomic<int> allowed = 1000;
  std::atomic<int> made = 0;
  std::atomic<int> ended = 0;
};
