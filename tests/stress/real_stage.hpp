#pragma once

#include "interpreter.hpp"

#include <heddle/heddle.hpp>

#include <cstdint>
#include <deque>
#include <string>
#include <thread>

namespace stress {

/// A runtime with one of every kind of dispatcher, and some programs to run on it at once.
class real_stage {
 public:
  real_stage(std::uint64_t first_seed, std::uint64_t programs);

  /// Runs all the programs to their end.
  heddle::task<> play();

  /// Shuts the runtime down, and says what went wrong, or nothing.
  [[nodiscard]] std::string audit();

  stage shared;

 private:
  std::deque<interpreter> programs_;
  heddle::single_thread own_thread_{"single"};

 public:
  heddle::runtime runtime;

 private:
  heddle::limited one_at_a_time_;
  heddle::limited two_at_a_time_;
  std::jthread watchdog_;
};

}  // namespace stress
