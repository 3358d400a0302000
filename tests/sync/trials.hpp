#pragma once

// What the tests of channels and locks share.

#include <heddle/dispatchers/testing.hpp>
#include <heddle/sync/channel.hpp>

#include <algorithm>
#include <atomic>
#include <memory>
#include <stdexcept>
#include <utility>
#include <vector>

namespace trials {

/// An item that shows whether it has been moved from.
using box = std::unique_ptr<int>;

/// An item whose move throws while `*breaks` is true.
struct fragile {
  fragile(int number, const bool* flag) : value(number), breaks(flag) {}
  // NOLINTNEXTLINE(performance-noexcept-move-constructor): that is its purpose.
  fragile(fragile&& other) : value(other.value), breaks(other.breaks) {
    if (breaks != nullptr && *breaks) throw std::domain_error("it broke");
  }

  int value;
  const bool* breaks;
};

/// Numbered items, and how often each has arrived.
class ledger {
 public:
  explicit ledger(std::size_t size) : arrivals_(size) {
    for (std::size_t i = 0; i < size; ++i) unsent.push_back(std::make_unique<int>(static_cast<int>(i)));
  }

  void count(box item) { ++arrivals_[static_cast<std::size_t>(*item)]; }

  [[nodiscard]] bool all_counted() const {
    return std::ranges::all_of(arrivals_, [](int times) { return times == 1; });
  }

  /// Whether each item has arrived once, or else is still unsent or in one of the channels.
  template <class... Channels>
  [[nodiscard]] bool balances(Channels&... channels) {
    for (heddle::channel<box>* each : {&channels...}) {
      while (auto item = each->try_receive()) count(std::move(*item));
    }
    for (box& item : unsent) {
      if (item) count(std::move(item));
    }
    return all_counted();
  }

  std::vector<box> unsent;

 private:
  std::vector<std::atomic<int>> arrivals_;
};

/// Whether awaiting `operation` throws an `Error`.
template <class Error, class Awaitable>
heddle::task<bool> throws(Awaitable operation) {
  try {
    static_cast<void>(co_await std::move(operation));
  } catch (const Error&) {
    co_return true;
  }
  co_return false;
}

using worker = std::function<heddle::task<>()>;

inline heddle::task<> spread_all(std::vector<worker> workers) {
  co_await heddle::with_scope([&](heddle::scope& s) {
    for (std::size_t i = 0; i < workers.size(); ++i) s.launch(i % 2 == 0 ? heddle::loop : heddle::cpu, workers[i]);
  });
}

/// Runs each worker as a job of its own, on the loop and the CPU pool by turns.
template <class... Workers>
heddle::task<> spread(Workers... workers) {
  return spread_all({worker(workers)...});
}

/// Runs `test` under many interleavings, and then with a cancellation at each point where it can wait.
/// With `others_must_finish`, cancelling one job must not strand the rest.
inline void try_everything(const heddle::testing::repeatable_test& test, bool others_must_finish = false) {
  heddle::testing::explore(test);
  const std::size_t points =
      heddle::testing::inject_cancellation({.runs = 3, .others_must_finish = others_must_finish}, test);
  heddle::testing::check(points > 0, "the test waits somewhere");
}

}  // namespace trials
