#include "conformance.hpp"

#include <heddle/dispatchers/testing.hpp>
#include <heddle/heddle.hpp>
#include <heddle/io/readiness.hpp>

#include <doctest/doctest.h>
#include <unistd.h>

#include <array>
#include <optional>
#include <stdexcept>
#include <string>
#include <thread>

using namespace std::chrono_literals;
using doctest::Contains;
using heddle::scope;
using heddle::task;
namespace testing = heddle::testing;

namespace {

struct sets_on_exit {
  bool& flag;
  ~sets_on_exit() { flag = true; }
};

task<int> slow_quote() {
  co_await heddle::with_context(heddle::blocking, [] { return heddle::sleep_for(30min); });
  co_await heddle::with_context(heddle::cpu, [] { return heddle::sleep_for(30min); });
  co_return 42;
}

/// Launches, yields, timers and every kind of callback, in the order that they happen.
task<std::string> order_of_events() {
  std::string order;
  co_await heddle::with_scope([&](scope& s) {
    heddle::set_timeout(s, 2ms, [&] { order += 'T'; });
    heddle::set_immediate(s, [&] { order += 'I'; });
    heddle::queue_microtask(s, [&] { order += 'M'; });
    heddle::next_tick(s, [&] { order += 'N'; });
    for (const char name : {'a', 'b', 'c'}) {
      s.launch([&order, name]() -> task<> {
        order += name;
        co_await heddle::cancellation_point();
        order += name;
        co_await heddle::yield();
        order += name;
        co_await heddle::sleep_for(2ms);
        order += name;
      });
    }
  });
  co_return order;
}

}  // namespace

TEST_CASE("an hour of sleeps on all three dispatchers passes in virtual time") {
  testing::simulation sim;
  CHECK(sim.run(slow_quote) == 42);
  CHECK(sim.elapsed() == 1h);
}

TEST_CASE("the roles are three dispatchers on the calling thread") {
  const auto caller = std::this_thread::get_id();
  testing::run([&]() -> task<> {
    auto where = [&] { return std::this_thread::get_id() == caller ? heddle::current_dispatcher()->name() : "away"; };
    const std::string on_cpu = co_await heddle::with_context(heddle::cpu, where);
    const std::string on_blocking = co_await heddle::with_context(heddle::blocking, where);
    CHECK(on_cpu + " " + on_blocking + " " + where() == "cpu blocking loop");
  });
}

TEST_CASE("work on a second loop comes back to that loop") {
  testing::simulation sim;
  heddle::dispatcher& second = sim.add_dispatcher("second");
  auto home = [] { return &heddle::resolve(heddle::loop); };
  auto from_pool = [&] { return heddle::with_context(heddle::cpu, home); };
  CHECK(sim.run([&] { return heddle::with_context(second, from_pool); }) == &second);
}

TEST_CASE("without a seed the order is the real loop's") {
  heddle::virtual_clock clock;
  const std::string real = heddle::run({.clock = &clock}, order_of_events);
  CHECK(real.size() == 16);
  CHECK(testing::run(order_of_events) == real);
}

TEST_CASE("under any seed, ticks come first and children start in launch order") {
  testing::explore([]() -> task<> {
    const std::string order = co_await order_of_events();
    testing::check(order.starts_with("NM") && order.size() == 16, order);
    testing::check(order.find('a') < order.find('b') && order.find('b') < order.find('c'), order);
  });
}

TEST_CASE("time moves step by step under the test's control") {
  for (const std::uint64_t seed : {0U, 7U}) {
    int beats = 0;
    testing::simulation sim({.seed = seed});
    const heddle::job heart = sim.launch([&]() -> task<> {
      for (;; ++beats) co_await heddle::sleep_for(10s);
    });
    CHECK(heart.state() == heddle::job_state::created);
    sim.run_until_idle();
    CHECK(heart.state() == heddle::job_state::suspended);
    sim.advance(9999ms);
    CHECK(beats == 0);
    sim.advance(1ms);
    CHECK(beats == 1);
    sim.advance(25s);
    CHECK(beats == 3);
    CHECK(sim.elapsed() == 35s);
    CHECK_THROWS_AS(sim.advance(-1s), std::invalid_argument);
    sim.finish();
    CHECK(heart.state() == heddle::job_state::cancelled);
    CHECK_THROWS_AS(sim.launch([] {}), heddle::closed_error);
  }
}

TEST_CASE("until_idle waits for every other job to wait, and leaves the clock alone") {
  testing::explore([] {
    return heddle::with_scope([](scope& s) -> task<> {
      const heddle::job child = s.launch(heddle::cpu, []() -> task<> {
        for (int turn = 0; turn < 5; ++turn) co_await heddle::yield();
        co_await heddle::sleep_for(1s);
      });
      co_await testing::until_idle();
      testing::check(child.state() == heddle::job_state::suspended && testing::elapsed() == 0s);
    });
  });
}

TEST_CASE("a hold keeps a timeout from overtaking a real thread") {
  testing::explore({.runs = 5}, [](testing::simulation& sim) {
    std::jthread worker;
    auto ask = [&] {
      return heddle::from_callback<int>([&](heddle::continuation<int> reply) {
        worker = std::jthread([reply, hold = sim.hold_time()] { reply.resume(7); });
      });
    };
    CHECK(sim.run([&] { return heddle::with_timeout(1ms, ask); }) == 7);
    CHECK(sim.elapsed() == 0s);
  });
}

TEST_CASE("with no timer set, a real thread is waited for without a hold") {
  std::jthread worker;
  auto start = [&](heddle::continuation<int> reply) { worker = std::jthread([reply] { reply.resume(7); }); };
  CHECK(testing::run({.patience = 5min}, [&] { return heddle::from_callback<int>(start); }) == 7);
}

TEST_CASE("a descriptor wakes a simulated task") {
  testing::explore({.runs = 5, .each = {.patience = 5min}}, []() -> task<> {
    std::array<int, 2> ends{};
    REQUIRE(pipe(ends.data()) == 0);
    auto write_later = [&]() -> task<> {
      co_await heddle::sleep_for(1h);
      REQUIRE(write(ends[1], "x", 1) == 1);
    };
    co_await heddle::when_all(heddle::io::wait_ready(ends[0], heddle::io::readable), write_later);
    CHECK(testing::elapsed() == 1h);
    for (const int end : ends) close(end);
  });
}

TEST_CASE("a task's failure is thrown as it is") {
  CHECK_THROWS_AS(testing::run([] { return heddle::with_timeout(59min, slow_quote); }), heddle::timeout_error);
}

TEST_CASE("an unhandled failure fails the test, unless the test takes it") {
  auto program = [] {
    return heddle::with_supervisor(
        [](scope& s) { s.launch(heddle::named("upload"), [] { throw std::runtime_error("disk full"); }); });
  };
  CHECK_THROWS_WITH_AS(testing::run(program), Contains("unhandled failure in upload: disk full"), testing::failure);

  int seen = 0;
  testing::run({.on_error = [&](const heddle::unhandled_failure&) { ++seen; }}, program);
  CHECK(seen == 1);
}

TEST_CASE("a deadlock is reported with the tree, after cleaning up") {
  bool cleaned = false;
  auto program = [&] {
    return heddle::with_scope([&](scope& s) {
      s.launch(heddle::named("child"), [&, parent = heddle::current_job()]() -> task<> {
        const sets_on_exit guard{cleaned};
        co_await parent.join();
      });
    });
  };
  CHECK_THROWS_WITH_AS(testing::run({.patience = 0s}, program), Contains("child: suspended, waits for another job at"),
                       testing::deadlock);
  CHECK(cleaned);
}

TEST_CASE("a deadlock that cancelling cannot break is reported too") {
  std::optional<heddle::continuation<int>> forgotten;
  auto program = [&] {
    return heddle::from_callback<int>([&](heddle::continuation<int> reply) { forgotten = reply; });
  };
  CHECK_THROWS_WITH_AS(testing::run({.patience = 0s}, program), Contains("Cancelling did not end these"),
                       testing::deadlock);
}

TEST_CASE("work without end fails instead of hanging") {
  auto poll = []() -> task<> {
    for (;;) co_await heddle::yield();
  };
  auto interval = [] { return heddle::with_scope([](scope& s) { heddle::set_interval(s, 1s, [] {}); }); };
  for (const std::uint64_t seed : {0U, 7U}) {
    const testing::options brief{.seed = seed, .max_steps = 1000};
    CHECK_THROWS_WITH_AS(testing::run(brief, poll), Contains("after 1000 steps"), testing::deadlock);
    CHECK_THROWS_WITH_AS(testing::run(brief, interval), Contains("after 1000 steps"), testing::deadlock);
  }
}

TEST_CASE("an owned scope lives on between runs") {
  testing::simulation sim;
  heddle::owned_scope background(sim);
  const heddle::job sleeper = background.launch([] { return heddle::sleep_for(1h); });
  sim.run([] { return heddle::sleep_for(1min); });
  CHECK(!sleeper.done());
  sim.run([&] { return background.drain(); });
  CHECK(sim.elapsed() == 1h);
}

TEST_CASE("misuse is refused with the way out") {
  testing::simulation sim;
  CHECK_THROWS_WITH_AS(sim.run([&] { sim.advance(1s); }), Contains("inside a task"), std::logic_error);
  CHECK_THROWS_WITH_AS(heddle::run(testing::until_idle), Contains("testing::run"), std::logic_error);
  CHECK_THROWS_WITH_AS(static_cast<void>(testing::elapsed()), Contains("testing::run"), std::logic_error);
}

TEST_CASE("each simulated dispatcher does what every dispatcher must") {
  const auto conforms = [](heddle::role kind, std::uint64_t seed) {
    const auto host = [=](const conformance::scenario& play) {
      testing::run({.seed = seed}, [&] { return play(heddle::resolve(kind)); });
    };
    conformance::check_hosted(host, {.real_time = false});
  };
  SUBCASE("loop") { conforms(heddle::loop, 0); }
  SUBCASE("cpu") { conforms(heddle::cpu, 0); }
  SUBCASE("blocking") { conforms(heddle::blocking, 0); }
  SUBCASE("loop, with a seed") { conforms(heddle::loop, 5); }
  SUBCASE("cpu, with a seed") { conforms(heddle::cpu, 5); }
}
