#pragma once

#include <latch>

/// A `std::latch` whose wait ThreadSanitizer can see. libstdc++ may do the last load in its own, uninstrumented code.
struct thread_latch : std::latch {
  using std::latch::latch;

  void wait() const noexcept {
    while (!try_wait()) std::latch::wait();
  }

  void arrive_and_wait() noexcept {
    count_down();
    wait();
  }
};
