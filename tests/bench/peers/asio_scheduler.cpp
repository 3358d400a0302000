// The scheduler suite on Asio's own coroutines. Asio has no fork-join: its pool would hold a whole level of the tree.

#include <utility>

#include <asio/awaitable.hpp>
#include <asio/bind_cancellation_slot.hpp>
#include <asio/co_spawn.hpp>
#include <asio/experimental/channel.hpp>
#include <asio/experimental/concurrent_channel.hpp>
#include <asio/io_context.hpp>
#include <asio/post.hpp>
#include <asio/redirect_error.hpp>
#include <asio/steady_timer.hpp>
#include <asio/thread_pool.hpp>
#include <asio/use_awaitable.hpp>
#include <thread>

#include "../scheduler_suite.hpp"

namespace {

using bench::number;

// Naming the executor spares every operation the type-erased one.
using executor = asio::io_context::executor_type;
template <class T = void>
using task = asio::awaitable<T, executor>;
using timer =
    asio::basic_waitable_timer<std::chrono::steady_clock, asio::wait_traits<std::chrono::steady_clock>, executor>;
constexpr asio::use_awaitable_t<executor> awaited;

struct loop {
  asio::io_context context{1};
  executor home = context.get_executor();

  void spawn(task<> work) const {
    asio::co_spawn(home, std::move(work), [](const std::exception_ptr& failure) { bench::verify(!failure, "threw"); });
  }
  void join() {
    context.run();
    context.restart();
  }
};

// Runs `tasks` copies of `body`, which share out the numbers below `n`.
number share_out(task<> (*body)(executor, number&, number, number, number), number n, number tasks) {
  loop io;
  number sum = 0;
  for (number first = 0; first < tasks; ++first) io.spawn(body(io.home, sum, first, n, tasks));
  io.join();
  return sum;
}

[[gnu::noinline]] task<number> identity(number i) { co_return i; }

task<> await_each(executor /*home*/, number& sum, number first, number n, number step) {
  for (number i = first; i < n; i += step) sum += co_await identity(i);
}

task<> add(number& sum, number i) {
  sum += i;
  co_return;
}

number launch(number n, number batch) {
  loop io;
  number sum = 0;
  for (number first = 0; first < n; first += batch) {
    // From inside the loop, where Asio queues without a lock and recycles memory.
    asio::post(io.home, [&] {
      for (number i = first; i < first + batch; ++i) io.spawn(add(sum, i));
    });
    io.join();
  }
  return sum;
}

task<> take_turns(executor home, number& sum, number first, number n, number step) {
  for (number i = first; i < n; i += step) {
    co_await asio::post(home, awaited);
    sum += i;
  }
}

template <class Channel>
task<> send_all(Channel& channel, number n) {
  for (number i = 0; i < n; ++i) {
    if (!channel.try_send(asio::error_code{}, number{i})) co_await channel.async_send({}, number{i}, awaited);
  }
}

template <class Channel>
task<> receive_all(Channel& channel, number n, number& sum) {
  for (number i = 0; i < n; ++i) {
    if (channel.try_receive([&](asio::error_code, number item) { sum += item; })) continue;
    sum += co_await channel.async_receive(awaited);
  }
}

number channel(number n, number capacity) {
  loop io;
  asio::experimental::channel<executor, void(asio::error_code, number)> numbers(io.home, capacity);
  number sum = 0;
  io.spawn(send_all(numbers, n));
  io.spawn(receive_all(numbers, n, sum));
  io.join();
  return sum;
}

number channel_threads(number n, number capacity) {
  loop io;
  loop other;
  asio::experimental::concurrent_channel<executor, void(asio::error_code, number)> numbers(io.home, capacity);
  number sum = 0;
  other.spawn(send_all(numbers, n));
  io.spawn(receive_all(numbers, n, sum));
  const std::jthread sender([&] { other.join(); });
  io.join();
  return sum;
}

task<> hop_each(executor /*home*/, number& sum, number first, number n, number step) {
  static asio::thread_pool pool(std::thread::hardware_concurrency());
  for (number i = first; i < n; i += step) {
    // The handler passes through the pool and is then sent to its own executor: Asio's cheapest round trip.
    co_await asio::post(pool, awaited);
    sum += i;
  }
}

task<> time_each(executor home, number& sum, number first, number n, number step) {
  // A watchdog timer, which is several times cheaper than `operation || timer.async_wait()`.
  for (number i = first; i < n; i += step) {
    asio::cancellation_signal expired;
    timer watchdog(home, bench::never);
    watchdog.async_wait([&](asio::error_code cancelled) {
      if (!cancelled) expired.emit(asio::cancellation_type::terminal);
    });
    co_await asio::post(home, asio::bind_cancellation_slot(expired.slot(), awaited));
    sum += i;
  }
}

task<> sleep(executor home, number& unwound) {
  const bench::unwind_counter counter(unwound);
  timer alarm(home, bench::never);
  asio::error_code cancelled;
  co_await alarm.async_wait(asio::redirect_error(awaited, cancelled));
}

number park(number n, const std::function<void()>& all_parked) {
  std::vector<asio::cancellation_signal> signals(n);
  loop io;
  number unwound = 0;
  for (auto& signal : signals) {
    asio::co_spawn(io.home, sleep(io.home, unwound),
                   asio::bind_cancellation_slot(signal.slot(), [](const std::exception_ptr&) {}));
  }
  io.context.poll();
  all_parked();
  for (auto& signal : signals) signal.emit(asio::cancellation_type::terminal);
  io.join();
  return unwound;
}

}  // namespace

int main(int argc, char** argv) {
  return bench::run(argc, argv,
                    bench::scheduler_suite{
                        .await = [](number n) { return share_out(await_each, n, 1); },
                        .launch = launch,
                        .yield = [](number n) { return share_out(take_turns, n, bench::yielders); },
                        .channel = channel,
                        .channel_threads = channel_threads,
                        .hop = [](number n, number tasks) { return share_out(hop_each, n, tasks); },
                        .timeout = [](number n) { return share_out(time_each, n, 1); },
                        .park = park,
                    });
}
