#pragma once

#include <heddle/dispatchers/foreign_loop.hpp>

#include <atomic>

/// Stands for a GUI toolkit's loop, whose wake-ups coalesce, and which a dialog may run again from inside a handler.
class hand_cranked_loop final : public heddle::foreign_loop {
 public:
  hand_cranked_loop() : foreign_loop("cranked") {}
  ~hand_cranked_loop() override { detach(); }

  void run_until(const std::atomic<bool>& done) {
    while (!done) {
      signalled_.wait(0);
      signalled_ = 0;
      run_pending();
    }
  }

  void wake() noexcept override {
    ++wakes;
    signalled_ = 1;
    signalled_.notify_one();
  }

  std::atomic<int> wakes = 0;

 private:
  std::atomic<int> signalled_ = 0;
};
