#pragma once

// The protocol of every benchmark program, and the clocks behind it.
//
//   PROGRAM --list   prints "ROW UNIT" for each of its rows
//   PROGRAM ROW      warms up, measures, checks the result and prints one number; lower is better
//   PROGRAM          prints "ROW NUMBER UNIT" for each row, for a quick look
//
// run.py starts a process for each figure, interleaves the programs and takes medians.

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <fstream>
#include <functional>
#include <span>
#include <string>
#include <vector>

namespace bench {

/// One figure. A name such as "lock/std" makes it the rival "std" of the row "lock".
struct row {
  std::string name;
  std::string unit;
  std::function<double()> measure;
};

/// Ends the program unless `holds`: the time of a wrong result means nothing.
inline void verify(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "wrong result: %s\n", what);
  std::_Exit(1);
}

/// 0 + 1 + ... + (n - 1), the checksum of a workload that passes on each operation's index.
constexpr std::int64_t sum_below(std::int64_t n) { return n * (n - 1) / 2; }

/// Makes the optimizer believe that `value` is read and changed.
template <class T>
void keep(T& value) {
  asm volatile("" : : "r"(&value) : "memory");
}

/// The seconds that one call of `work` takes.
inline double seconds(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// Nanoseconds for each of the `n` operations of `work(n)`. It warms up with a growing `n`, then times about a tenth
/// of a second. `n` is always a multiple of `step`.
inline double ns_per_operation(const std::function<void(std::int64_t)>& work, std::int64_t step = 1000) {
  std::int64_t n = step;
  const auto time = [&] { return seconds([&] { work(n); }); };
  double took = time();
  while (took < 0.015) {
    n *= 2;
    took = time();
  }
  n *= std::max<std::int64_t>(1, static_cast<std::int64_t>(0.1 / took));
  return time() * 1e9 / static_cast<double>(n);
}

/// Milliseconds for `work`, whose size is fixed. The first call is a warm-up, unless it is too long to need one.
inline double milliseconds(const std::function<void()>& work) {
  const double first = seconds(work);
  return 1e3 * (first > 1 ? first : seconds(work));
}

/// The memory that this process has touched and still holds. Measure its growth before any warm-up.
inline double resident_bytes() {
  std::ifstream totals("/proc/self/smaps_rollup");
  std::string word;
  while (totals >> word && word != "Rss:") continue;
  double kibibytes = 0;
  verify(static_cast<bool>(totals >> kibibytes), "cannot read /proc/self/smaps_rollup");
  return kibibytes * 1024;
}

/// The body of `main`.
inline int run(int argc, char** argv, const std::vector<row>& rows) try {
  const std::span arguments(argv, static_cast<std::size_t>(argc));
  const std::string wanted = arguments.size() > 1 ? arguments[1] : "";
  for (const row& each : rows) {
    if (wanted == "--list") {
      std::printf("%s %s\n", each.name.c_str(), each.unit.c_str());
    } else if (wanted.empty()) {
      std::printf("%-40s %12.2f %s\n", each.name.c_str(), each.measure(), each.unit.c_str());
      std::fflush(stdout);
    } else if (wanted == each.name) {
      std::printf("%.6g\n", each.measure());
      return 0;
    }
  }
  if (wanted.empty() || wanted == "--list") return 0;
  std::fprintf(stderr, "no row is called %s: see --list\n", wanted.c_str());
  return 2;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}

}  // namespace bench
