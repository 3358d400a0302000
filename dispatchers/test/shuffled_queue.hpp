#pragma once

#include <heddle/dispatcher.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <random>

namespace heddle::testing {

/// Ready steps, each put off for a number of rounds that the seed decides. Any step can so overtake any other, yet none
/// starves. With seed zero, nothing is put off. It never allocates, and is not thread-safe.
class shuffled_queue {
 public:
  // The engine's output is the same in every standard library, which that of the distributions is not.
  explicit shuffled_queue(std::uint64_t seed) : random_(seed) {
    if (seed == 0) return;
    spread_ = 2 + random_() % delay_bits;
    constexpr std::array<unsigned, 4> percentages{0, 50, 80, 95};
    stickiness_ = percentages[random_() % percentages.size()];
  }

  [[nodiscard]] bool empty() const noexcept { return size_ == 0; }

  [[nodiscard]] bool chance(unsigned percent) noexcept { return random_() % 100 < percent; }

  /// Queues `step` for round `earliest` or a later one, and says which.
  std::uint64_t push(runnable& step, std::uint64_t earliest = 0) noexcept {
    // Mostly short and sometimes very long, as a thread's delays are.
    const std::uint64_t bound = std::uint64_t{1} << random_() % spread_;
    const std::uint64_t round = std::max(earliest, round_ + random_() % bound);
    rounds_[round % rounds_.size()].push(step);
    ++size_;
    return round;
  }

  /// Queues the step that has just run. Some faults show only if one job gets far ahead, so under some seeds it tends
  /// to go straight on.
  void push_again(runnable& step) noexcept {
    if (chance(stickiness_)) {
      rounds_[round_ % rounds_.size()].push_front(step);
      ++size_;
    } else {
      push(step);
    }
  }

  /// The queue must not be empty.
  runnable& pop() noexcept {
    while (rounds_[round_ % rounds_.size()].empty()) ++round_;
    --size_;
    return *rounds_[round_ % rounds_.size()].pop();
  }

 private:
  static constexpr unsigned delay_bits = 8;

  std::mt19937_64 random_;
  std::uint64_t spread_ = 1;
  unsigned stickiness_ = 0;
  std::uint64_t round_ = 0;
  std::size_t size_ = 0;
  std::array<run_queue, 1U << delay_bits> rounds_;
};

}  // namespace heddle::testing
