// Locks, select and the shapes of channel that the scheduler suite leaves out.

#include "harness.hpp"

#include <heddle/heddle.hpp>

#include <deque>
#include <mutex>
#include <thread>

namespace {

using heddle::task;
using number = std::int64_t;
using numbers = heddle::channel<number>;

/// A row whose `work(n)` gives the sum of the numbers of its `n` operations.
bench::row summed(const char* name, std::function<task<number>(number)> work) {
  return {name, "ns", [work] {
            return bench::ns_per_operation(
                [&](number n) { bench::verify(heddle::run([&] { return work(n); }) == bench::sum_below(n), "sum"); });
          }};
}

/// Runs `each(first, step)` as `tasks` jobs, which share out the operations.
template <class Each>
task<> share_out(heddle::context where, number tasks, Each each) {
  co_await heddle::with_scope([&](heddle::scope& s) {
    for (number first = 0; first < tasks; ++first) s.launch(where, each, first, tasks);
  });
}

template <bool YieldInside>
task<number> add_under_lock(number n, heddle::context where, number tasks) {
  heddle::mutex lock;
  number sum = 0;
  co_await share_out(where, tasks, [&](number first, number step) -> task<> {
    for (number i = first; i < n; i += step) {
      const auto guard = co_await lock.lock();
      if constexpr (YieldInside) co_await heddle::yield();
      sum += i;
    }
  });
  co_return sum;
}

task<number> add_under_std_lock(number n, number threads) {
  std::mutex lock;
  number sum = 0;
  // Even one thread is a new one: the C library leaves out the atomic operations in a process that never had a second.
  std::vector<std::jthread> adders;
  for (number first = 0; first < threads; ++first) {
    adders.emplace_back([&, first] {
      for (number i = first; i < n; i += threads) {
        const std::lock_guard guard(lock);
        sum += i;
      }
    });
  }
  adders.clear();
  co_return sum;
}

task<number> pass_on(number n, std::ptrdiff_t capacity, heddle::context senders_home, number senders) {
  numbers queue(capacity);
  auto send = [&](number first, number step) -> task<> {
    for (number i = first; i < n; i += step) co_await queue.send(i);
  };
  auto receive = [&]() -> task<number> {
    number sum = 0;
    for (number i = 0; i < n; ++i) sum += *co_await queue.receive();
    co_return sum;
  };
  co_return std::get<1>(co_await heddle::when_all(share_out(senders_home, senders, send), receive));
}

/// One task deals the numbers out over `width` channels, and another gathers them with `take(channels)`.
template <class Take>
task<number> gather(number n, number width, std::ptrdiff_t capacity, Take take) {
  std::deque<numbers> sources;
  for (number i = 0; i < width; ++i) sources.emplace_back(capacity);
  auto deal = [&]() -> task<> {
    for (number i = 0; i < n; ++i) co_await sources[static_cast<std::size_t>(i % width)].send(i);
  };
  auto collect = [&]() -> task<number> {
    number sum = 0;
    for (number i = 0; i < n; ++i) sum += co_await take(sources);
    co_return sum;
  };
  co_return std::get<1>(co_await heddle::when_all(deal, collect));
}

task<number> either(std::deque<numbers>& sources) {
  const auto chosen = co_await heddle::select(sources[0].receive(), sources[1].receive());
  co_return chosen.index() == 0 ? *std::get<0>(chosen) : *std::get<1>(chosen);
}

task<number> any(std::deque<numbers>& sources) {
  co_return *(co_await heddle::select(sources, [](numbers& source) { return source.receive(); })).value;
}

}  // namespace

int main(int argc, char** argv) {
  using heddle::cpu;
  using heddle::loop;
  return bench::run(
      argc, argv,
      {summed("mutex_uncontended", [](number n) { return add_under_lock<false>(n, loop, 1); }),
       summed("mutex_uncontended/std", [](number n) { return add_under_std_lock(n, 1); }),
       summed("mutex_2_threads", [](number n) { return add_under_lock<false>(n, cpu, 2); }),
       summed("mutex_2_threads/std", [](number n) { return add_under_std_lock(n, 2); }),
       summed("mutex_1000_tasks_on_pool", [](number n) { return add_under_lock<false>(n, cpu, 1000); }),
       summed("mutex_1000_tasks_yielding_inside", [](number n) { return add_under_lock<true>(n, loop, 1000); }),
       summed("channel_rendezvous", [](number n) { return pass_on(n, 0, loop, 1); }),
       summed("channel_unbounded", [](number n) { return pass_on(n, heddle::unlimited, loop, 1); }),
       summed("channel_16_threads", [](number n) { return pass_on(n, 16, cpu, 1); }),
       summed("channel_1024_from_8_on_pool", [](number n) { return pass_on(n, 1024, cpu, 8); }),
       summed("select_2_buffered", [](number n) { return gather(n, 2, 1024, either); }),
       summed("select_2_rendezvous", [](number n) { return gather(n, 2, 0, either); }),
       summed("select_100_buffered", [](number n) { return gather(n, 100, 16, any); }),
       summed("select_100_rendezvous", [](number n) { return gather(n, 100, 0, any); })});
}
