// The scheduler suite on Boost.Cobalt. It is single-threaded: it has no fork-join and no channel between threads.

// By default every waiting operation holds a buffer of 4 KiB. Boost tests the first name and uses the second.
#define BOOST_COBALT_OP_SBO_SIZE 256
#define BOOST_COBALT_SBO_BUFFER_SIZE 256

#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/cobalt.hpp>
#include <memory_resource>
#include <thread>

#include "../scheduler_suite.hpp"

namespace {

namespace asio = boost::asio;
namespace cobalt = boost::cobalt;
using bench::number;
using cobalt::promise;
using cobalt::task;
using cobalt::use_op;

auto yield() { return asio::post(cobalt::this_thread::get_executor(), use_op); }

// Runs `tasks` copies of `body`, which share out the numbers below `n`.
task<number> share_out(promise<void> (*body)(number&, number, number, number), number n, number tasks) {
  number sum = 0;
  cobalt::wait_group group;
  for (number first = 0; first < tasks; ++first) group.push_back(body(sum, first, n, tasks));
  co_await group;
  co_return sum;
}

[[gnu::noinline]] promise<number> identity(number i) { co_return i; }

task<number> await_each(number n) {
  number sum = 0;
  for (number i = 0; i < n; ++i) sum += co_await identity(i);
  co_return sum;
}

promise<void> add(number& sum, number i) {
  sum += i;
  co_return;
}

task<number> launch(number n, number batch) {
  number sum = 0;
  for (number first = 0; first < n; first += batch) {
    cobalt::wait_group group;
    for (number i = first; i < first + batch; ++i) group.push_back(add(sum, i));
    co_await group;
  }
  co_return sum;
}

promise<void> take_turns(number& sum, number first, number n, number step) {
  for (number i = first; i < n; i += step) {
    co_await yield();
    sum += i;
  }
}

promise<void> send_all(cobalt::channel<number>& numbers, number n) {
  for (number i = 0; i < n; ++i) co_await numbers.write(number{i});
}

task<number> channel(number n, number capacity) {
  cobalt::channel<number> numbers(capacity);
  auto sender = send_all(numbers, n);
  number sum = 0;
  for (number i = 0; i < n; ++i) sum += co_await numbers.read();
  co_await sender;
  co_return sum;
}

promise<void> hop_each(number& sum, number first, number n, number step) {
  static asio::thread_pool pool(std::thread::hardware_concurrency());
  // Not use_op: its allocator belongs to this thread, and the pool would free through it.
  const auto round_trip = [](auto done) {
    asio::post(pool,
               [done = std::move(done), home = asio::prefer(cobalt::this_thread::get_executor(),
                                                            asio::execution::outstanding_work.tracked)]() mutable {
                 asio::post(home, [done = std::move(done)]() mutable { std::move(done)(); });
               });
  };
  for (number i = first; i < n; i += step) {
    co_await asio::async_initiate<const cobalt::use_op_t&, void()>(round_trip, use_op);
    sum += i;
  }
}

task<number> time_each(number n) {
  number sum = 0;
  for (number i = 0; i < n; ++i) {
    asio::steady_timer alarm(cobalt::this_thread::get_executor(), bench::never);
    if (co_await cobalt::left_race(yield(), alarm.async_wait(use_op)) == 0) sum += i;
  }
  co_return sum;
}

promise<void> sleep(number& unwound) {
  const bench::unwind_counter counter(unwound);
  asio::steady_timer alarm(cobalt::this_thread::get_executor(), bench::never);
  co_await cobalt::as_tuple(alarm.async_wait(use_op));
}

task<number> park(number n, const std::function<void()>& all_parked) {
  number unwound = 0;
  std::vector<promise<void>> sleepers;  // Not a wait_group, which takes quadratic time to join a million.
  sleepers.reserve(n);
  for (number i = 0; i < n; ++i) sleepers.push_back(sleep(unwound));
  all_parked();
  for (auto& sleeper : sleepers) sleeper.cancel();
  for (auto& sleeper : sleepers) co_await sleeper;
  co_return unwound;
}

}  // namespace

int main(int argc, char** argv) {
  // The allocator that co_main would set up.
  std::pmr::unsynchronized_pool_resource frames;
  cobalt::this_thread::set_default_resource(&frames);
  using cobalt::run;
  return bench::run(argc, argv,
                    bench::scheduler_suite{
                        .await = [](number n) { return run(await_each(n)); },
                        .launch = [](number n, number batch) { return run(launch(n, batch)); },
                        .yield = [](number n) { return run(share_out(take_turns, n, bench::yielders)); },
                        .channel = [](number n, number capacity) { return run(channel(n, capacity)); },
                        .hop = [](number n, number tasks) { return run(share_out(hop_each, n, tasks)); },
                        .timeout = [](number n) { return run(time_each(n)); },
                        .park = [](number n, const std::function<void()>& parked) { return run(park(n, parked)); },
                    });
}
