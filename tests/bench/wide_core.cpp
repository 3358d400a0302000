// The core's features at a small and a large size, and from a loop, the CPU pool and a plain thread.

#include <heddle/heddle.hpp>

#include "harness.hpp"

#include <atomic>
#include <latch>
#include <numeric>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

using heddle::scope;
using heddle::task;
using number = std::int64_t;
using namespace std::chrono_literals;

constexpr heddle::context_key<number> wanted{"wanted"};
constexpr heddle::context_key<number> other{"other"};

/// Does `size` operations, and gives how many it counted.
using workload = task<number> (*)(number size);

/// Nanoseconds for each operation, with `work` repeated as often as it takes to measure.
double repeated(heddle::role where, workload work, number size) {
  return bench::ns_per_operation(
      [=](number n) {
        const number counted = heddle::run([=] {
          return heddle::with_context(where, [=]() -> task<number> {
            number total = 0;
            for (number round = 0; round < n / size; ++round) total += co_await work(size);
            co_return total;
          });
        });
        bench::verify(counted == n / size * size, "operations");
      },
      size);
}

task<number> one() { co_return 1; }

task<number> wide_scope(number size) {
  std::atomic<number> count = 0;
  co_await heddle::with_scope([&](scope& s) {
    for (number i = 0; i < size; ++i) s.launch([&] { count.fetch_add(1, std::memory_order_relaxed); });
  });
  co_return count;
}

task<number> deep_scopes(number size) {
  if (size == 0) co_return 0;
  co_return 1 + co_await heddle::with_scope([size](scope& s) { return s.async(deep_scopes, size - 1); });
}

task<number> deep_calls(number size) {
  if (size == 0) co_return 0;
  co_return 1 + co_await deep_calls(size - 1);
}

task<number> all_of_range(number size) {
  const auto ones = co_await heddle::when_all(std::vector<char>(size), [](char /*item*/) { return one(); });
  co_return std::accumulate(ones.begin(), ones.end(), number{0});
}

task<number> yield_once() {
  co_await heddle::yield();
  co_return 1;
}

task<number> all_that_wait(number size) {
  const auto ones = co_await heddle::when_all(std::vector<char>(size), [](char /*item*/) { return yield_once(); });
  co_return std::accumulate(ones.begin(), ones.end(), number{0});
}

task<number> all_limited(number size) {
  const auto ones = co_await heddle::when_all(std::vector<char>(size), [](char /*item*/) { return yield_once(); }, 8);
  co_return std::accumulate(ones.begin(), ones.end(), number{0});
}

task<number> any_of_two(number /*size*/) {
  const auto [slow, fast] = co_await heddle::when_any(heddle::sleep_for(1h), one());
  co_return fast.value();
}

/// Sets `size` timers with scattered deadlines, and cancels them.
task<number> timers(number size) {
  std::atomic<number> set = 0;
  co_await heddle::with_scope([&](scope& s) -> task<> {
    for (number i = 0; i < size; ++i) {
      s.launch([&set, i] {
        set.fetch_add(1, std::memory_order_relaxed);
        return heddle::sleep_for(1min + std::chrono::milliseconds(i * 7919 % 3'600'000));
      });
    }
    while (set < size) co_await heddle::yield();
    s.cancel_children();
  });
  co_return set;
}

task<number> timeouts(number /*size*/) { return heddle::with_timeout(1h, one); }
task<number> with_value(number /*size*/) {
  return heddle::with_context(wanted(1), [] { return *wanted.get(); });
}
task<number> with_cleanup(number /*size*/) {
  return heddle::finally(one, [] {});
}

task<number> failing_scope(number /*size*/) {
  try {
    co_await heddle::with_scope([](scope& s) { s.launch([] { throw std::runtime_error("planned"); }); });
  } catch (const std::runtime_error&) {
    co_return 1;
  }
  co_return 0;
}

/// Reads a value that `Hiding` later ones have been laid over.
template <int Hiding>
task<number> lookups(number size) {
  heddle::context values = wanted(1);
  for (int i = 0; i < Hiding; ++i) values = values + other(i);
  return heddle::with_context(values, [size] {
    number sum = 0;
    for (number i = 0; i < size; ++i) sum += *wanted.get();
    return sum;
  });
}

double launches_from_plain_thread(heddle::role where) {
  return bench::ns_per_operation([where](number n) {
    heddle::runtime runtime;
    heddle::owned_scope background(runtime, where);
    std::latch done(n);
    for (number i = 0; i < n; ++i) background.launch([&] { done.count_down(); });
    done.wait();
    runtime.shutdown();
  });
}

}  // namespace

int main(int argc, char** argv) {
  std::vector<bench::row> rows;
  const auto add = [&](const std::string& name, workload work, std::initializer_list<number> sizes) {
    for (const number size : sizes) {
      const std::string sized = size == 1 ? name : name + "_" + std::to_string(size);
      rows.push_back({sized + "_on_loop", "ns", [=] { return repeated(heddle::loop, work, size); }});
      rows.push_back({sized + "_on_pool", "ns", [=] { return repeated(heddle::cpu, work, size); }});
    }
  };
  add("scope_wide", wide_scope, {10, 1'000'000});
  add("scopes_deep", deep_scopes, {10, 1000, 100'000});
  add("calls_deep", deep_calls, {10, 1'000'000});
  add("when_all_range", all_of_range, {10, 1'000'000});
  add("when_all_waiting", all_that_wait, {10, 100'000});
  add("when_all_limited", all_limited, {10, 100'000});
  add("when_any", any_of_two, {1});
  add("timers", timers, {10, 1'000'000});
  add("with_timeout", timeouts, {1});
  add("with_context_value", with_value, {1});
  add("finally", with_cleanup, {1});
  add("failing_scope", failing_scope, {1});
  add("lookup_among_2", lookups<1>, {10'000});
  add("lookup_among_20", lookups<19>, {10'000});
  rows.push_back({"launch_from_thread_on_loop", "ns", [] { return launches_from_plain_thread(heddle::loop); }});
  rows.push_back({"launch_from_thread_on_pool", "ns", [] { return launches_from_plain_thread(heddle::cpu); }});
  return bench::run(argc, argv, rows);
}
