// The scheduler suite on heddle, through the public API with default settings.

#include <heddle/heddle.hpp>

#include "scheduler_suite.hpp"

namespace {

using bench::number;
using heddle::scope;
using heddle::task;

// Runs `tasks` copies of `body`, which share out the numbers below `n`.
task<number> share_out(task<> (*body)(number*, number, number, number), number n, number tasks) {
  number sum = 0;
  co_await heddle::with_scope([&](scope& s) {
    for (number first = 0; first < tasks; ++first) s.launch(body, &sum, first, n, tasks);
  });
  co_return sum;
}

[[gnu::noinline]] task<number> identity(number i) { co_return i; }

task<number> await_each(number n) {
  number sum = 0;
  for (number i = 0; i < n; ++i) sum += co_await identity(i);
  co_return sum;
}

task<> add(number* sum, number i) {
  *sum += i;
  co_return;
}

task<number> launch_all(number n, number batch) {
  number sum = 0;
  for (number first = 0; first < n; first += batch) {
    co_await heddle::with_scope([&](scope& s) {
      for (number i = first; i < first + batch; ++i) s.launch(add, &sum, i);
    });
  }
  co_return sum;
}

task<> take_turns(number* sum, number first, number n, number step) {
  for (number i = first; i < n; i += step) {
    co_await heddle::yield();
    *sum += i;
  }
}

task<> send_all(heddle::channel<number>* numbers, number n) {
  for (number i = 0; i < n; ++i) co_await numbers->send(number{i});
  numbers->close();
}

// `sender_home` is a dispatcher, or nothing for the receiver's own.
task<number> pass_through_channel(number n, number capacity, auto... sender_home) {
  heddle::channel<number> numbers(static_cast<std::size_t>(capacity));
  co_return co_await heddle::with_scope([&](scope& s) -> task<number> {
    s.launch(sender_home..., send_all, &numbers, n);
    number sum = 0;
    while (const auto item = co_await numbers.receive()) sum += *item;
    co_return sum;
  });
}

task<> hop_each(number* sum, number first, number n, number step) {
  for (number i = first; i < n; i += step) {
    const number result = co_await heddle::with_context(heddle::cpu, [i] { return i; });
    *sum += result;
  }
}

task<number> fib(number n) {
  if (n < 2) co_return n;
  const auto [a, b] = co_await heddle::when_all(fib(n - 1), fib(n - 2));
  co_return a + b;
}

task<number> skynet(number first, number leaves) {
  if (leaves == 1) co_return first;
  const auto part = [first, size = leaves / 10](number i) { return skynet(first + i * size, size); };
  const auto sums = co_await heddle::when_all(part(0), part(1), part(2), part(3), part(4), part(5), part(6), part(7),
                                              part(8), part(9));
  co_return std::apply([](auto... sum) { return (sum + ...); }, sums);
}

task<number> time_each(number n) {
  number sum = 0;
  for (number i = 0; i < n; ++i) {
    co_await heddle::with_timeout(bench::never, [] { return heddle::yield(); });
    sum += i;
  }
  co_return sum;
}

struct sleepers {
  number parked = 0;
  number unwound = 0;
};

task<> sleep_until_cancelled(sleepers* all) {
  const bench::unwind_counter counter(all->unwound);
  ++all->parked;
  co_await heddle::sleep_for(bench::never);
}

task<number> park(number n, const std::function<void()>& all_parked) {
  sleepers all;
  const auto launch_sleepers = [&](scope& s) {
    for (number i = 0; i < n; ++i) s.launch(sleep_until_cancelled, &all);
  };
  co_await heddle::with_scope([&](scope& s) -> task<> {
    auto parent = s.launch([&] { return heddle::with_scope(launch_sleepers); });
    while (all.parked < n) co_await heddle::yield();
    all_parked();
    parent.cancel();
  });
  co_return all.unwound;
}

number on_loop(auto workload, const auto&... arguments) {
  return heddle::run([&] { return workload(arguments...); });
}

number on_pool(auto workload, auto... arguments) {
  return heddle::run([&] { return heddle::with_context(heddle::cpu, [&] { return workload(arguments...); }); });
}

}  // namespace

int main(int argc, char** argv) {
  const bench::scheduler_suite suite{
      .await = [](number n) { return on_loop(await_each, n); },
      .launch = [](number n, number batch) { return on_loop(launch_all, n, batch); },
      .yield = [](number n) { return on_loop(share_out, take_turns, n, bench::yielders); },
      .channel = [](number n, number size) { return heddle::run([&] { return pass_through_channel(n, size); }); },
      .channel_threads =
          [](number n, number size) { return heddle::run([&] { return pass_through_channel(n, size, heddle::cpu); }); },
      .hop = [](number n, number tasks) { return on_loop(share_out, hop_each, n, tasks); },
      .fib = [](number n) { return on_pool(fib, n); },
      .skynet = [](number n) { return on_pool(skynet, number{0}, n); },
      .timeout = [](number n) { return on_loop(time_each, n); },
      .park = [](number n, const std::function<void()>& all_parked) { return on_loop(park, n, all_parked); },
  };
  return bench::run(argc, argv, suite);
}
