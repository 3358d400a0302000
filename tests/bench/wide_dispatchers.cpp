// What the pools cost and how soon they answer, beyond the scheduler suite.

#include <heddle/heddle.hpp>
#include <heddle/io/readiness.hpp>

#include "harness.hpp"

#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <thread>

namespace {

using namespace std::chrono_literals;
using heddle::task;
using steady = std::chrono::steady_clock;

task<> compute_in_short_steps() {
  for (;;) {
    for (const auto ends = steady::now() + 10us; steady::now() < ends;) continue;
    co_await heddle::yield();
  }
}

/// Reads `count` moments from `socket`, and gives how late it saw each, in microseconds.
task<std::vector<double>> time_arrivals(int socket, std::size_t count) {
  heddle::io::descriptor_watch watch(socket);
  std::vector<double> delays;
  while (delays.size() != count) {
    co_await watch.wait(heddle::io::readable);
    steady::time_point sent;
    bench::verify(read(socket, &sent, sizeof sent) == sizeof sent, "a short read");
    delays.push_back(std::chrono::duration<double, std::micro>(steady::now() - sent).count());
  }
  co_return delays;
}

/// The 99th percentile of the time from a socket's being ready to its task's running, with every worker busy.
double busy_pool_socket_p99() {
  constexpr std::size_t count = 1000;
  std::array<int, 2> ends{};
  bench::verify(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) == 0, "no socket pair");
  std::vector<double> delays = heddle::run([&] {
    return heddle::with_scope([&](heddle::scope& s) -> task<std::vector<double>> {
      for (std::size_t i = 0; i != 8 * heddle::usable_cpus(); ++i) s.launch_daemon(heddle::cpu, compute_in_short_steps);
      s.launch(heddle::blocking, [&] {
        for (std::size_t i = 0; i != count; ++i) {
          std::this_thread::sleep_for(700us);
          const steady::time_point now = steady::now();
          bench::verify(write(ends[0], &now, sizeof now) == sizeof now, "a short write");
        }
      });
      co_return co_await s.async(heddle::cpu, time_arrivals, ends[1], count);
    });
  });
  for (const int end : ends) close(end);
  std::sort(delays.begin(), delays.end());
  return delays[count * 99 / 100];
}

double blocking_hop() {
  return bench::ns_per_operation([](std::int64_t n) {
    heddle::run([n]() -> task<> {
      std::int64_t sum = 0;
      for (std::int64_t i = 0; i != n; ++i) sum += co_await heddle::with_context(heddle::blocking, [i] { return i; });
      bench::verify(sum == bench::sum_below(n), "sum");
    });
  });
}

}  // namespace

int main(int argc, char** argv) {
  return bench::run(argc, argv,
                    {{"busy_pool_socket_p99", "us", busy_pool_socket_p99}, {"blocking_hop", "ns", blocking_hop}});
}
