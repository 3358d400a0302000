#pragma once

// What each row of the scheduler suite does. A C++ contestant supplies the workloads; their sizes, clocks and checks
// are here. The Go, Rust and Kotlin contestants follow the same descriptions.

#include "harness.hpp"

namespace bench {

using number = std::int64_t;

inline constexpr number million = 1'000'000;
inline constexpr number batch_size = 100;
inline constexpr number yielders = 10;
inline constexpr number hops_in_flight = 1000;
inline constexpr number skynet_leaves = 10 * million;
inline constexpr std::chrono::hours never{1};

/// Counts its own destruction, which proves that a parked task was unwound.
class unwind_counter {
 public:
  explicit unwind_counter(number& count) : count_(&count) {}
  unwind_counter(const unwind_counter&) = delete;
  unwind_counter& operator=(const unwind_counter&) = delete;
  ~unwind_counter() { ++*count_; }

 private:
  number* count_;
};

/// Runs on one thread unless it says otherwise; a pool has a thread for each core. A workload that takes `n` numbers
/// its operations from 0 and returns the sum of those numbers. One that a runtime cannot express stays null.
struct scheduler_suite {
  /// Awaits `n` tasks that return at once. Each has a frame of its own: its function is not inlined.
  number (*await)(number n) = nullptr;
  /// Launches `n` tasks that each add their number to the sum, joining after every `batch`.
  number (*launch)(number n, number batch) = nullptr;
  /// `yielders` tasks take turns, `n` in all.
  number (*yield)(number n) = nullptr;
  /// One task sends `n` numbers through a bounded channel and closes it; another receives them.
  number (*channel)(number n, number capacity) = nullptr;
  /// The same, with the sender on a second thread.
  number (*channel_threads)(number n, number capacity) = nullptr;
  /// `tasks` tasks on the loop run `n` trivial functions in all on the pool, coming back after each.
  number (*hop)(number n, number tasks) = nullptr;
  /// Fibonacci on the pool, forking at every level.
  number (*fib)(number n) = nullptr;
  /// A tree on the pool in which each task forks ten; gives the sum of the numbers of its `n` leaves.
  number (*skynet)(number n) = nullptr;
  /// `n` times, yields once under a timeout of `never`. The yield makes even a lazy runtime arm its timer.
  number (*timeout)(number n) = nullptr;
  /// Launches `n` tasks that sleep for `never`, calls `all_parked`, cancels and joins them; gives how many unwound.
  number (*park)(number n, const std::function<void()>& all_parked) = nullptr;
};

namespace detail {

template <class... Setting>
double summed(number (*workload)(number, Setting...), Setting... setting) {
  return ns_per_operation([=](number n) { verify(workload(n, setting...) == sum_below(n), "sum"); });
}

inline double launch_million(const scheduler_suite& suite) {
  // Milliseconds for a million are nanoseconds for one.
  return milliseconds([&] { verify(suite.launch(million, million) == sum_below(million), "sum"); });
}

inline double fib(const scheduler_suite& suite) {
  return milliseconds([&] { verify(suite.fib(35) == 9'227'465, "fib(35)"); });
}

inline double skynet(const scheduler_suite& suite) {
  return milliseconds([&] { verify(suite.skynet(skynet_leaves) == sum_below(skynet_leaves), "sum of the leaves"); });
}

inline double parked_bytes(const scheduler_suite& suite) {
  constexpr number tasks = 100'000;
  const double before = resident_bytes();
  double after = 0;
  verify(suite.park(tasks, [&] { after = resident_bytes(); }) == tasks, "tasks unwound");
  return (after - before) / tasks;
}

inline double cancel_million(const scheduler_suite& suite) {
  using clock = std::chrono::steady_clock;
  clock::time_point start;
  const std::function<void()> start_clock = [&] { start = clock::now(); };
  for (const number tasks : {million / 100, million}) verify(suite.park(tasks, start_clock) == tasks, "tasks unwound");
  return std::chrono::duration<double, std::milli>(clock::now() - start).count();
}

}  // namespace detail

/// The body of a contestant's `main`.
inline int run(int argc, char** argv, const scheduler_suite& suite) {
  using detail::summed;
  std::vector<row> rows;
  const auto add = [&](auto* workload, const char* name, const char* unit, std::function<double()> measure) {
    if (workload != nullptr) rows.push_back({name, unit, std::move(measure)});
  };
  add(suite.await, "await", "ns", [&] { return summed(suite.await); });
  add(suite.launch, "launch_million", "ns", [&] { return detail::launch_million(suite); });
  add(suite.launch, "launch_batches", "ns", [&] { return summed(suite.launch, batch_size); });
  add(suite.yield, "yield", "ns", [&] { return summed(suite.yield); });
  add(suite.channel, "channel_1", "ns", [&] { return summed(suite.channel, number{1}); });
  add(suite.channel, "channel_1024", "ns", [&] { return summed(suite.channel, number{1024}); });
  add(suite.channel_threads, "channel_threads", "ns", [&] { return summed(suite.channel_threads, number{1024}); });
  add(suite.hop, "hop", "ns", [&] { return summed(suite.hop, number{1}); });
  add(suite.hop, "hop_1000", "ns", [&] { return summed(suite.hop, hops_in_flight); });
  add(suite.fib, "fib", "ms", [&] { return detail::fib(suite); });
  add(suite.skynet, "skynet", "ms", [&] { return detail::skynet(suite); });
  add(suite.timeout, "timeout", "ns", [&] { return summed(suite.timeout); });
  add(suite.park, "parked_bytes", "B", [&] { return detail::parked_bytes(suite); });
  add(suite.park, "cancel_million", "ms", [&] { return detail::cancel_million(suite); });
  return run(argc, argv, rows);
}

}  // namespace bench
