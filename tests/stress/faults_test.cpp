// Random programs under every schedule, cancellation, shortage of memory and moment of shutdown.

#include "real_stage.hpp"
#include "scarce_memory.hpp"

#include <heddle/dispatchers/testing.hpp>

#include <doctest/doctest.h>

#include <atomic>
#include <memory>
#include <optional>
#include <thread>

using namespace std::chrono_literals;
using heddle::task;
using stress::scarce_memory;
namespace testing = heddle::testing;

namespace {

/// One program in a simulation. `shared` must be that simulation's error handler.
void simulate(testing::simulation& sim, stress::stage& shared, std::uint64_t seed, long allocations = -1,
              bool stays_scarce = false) {
  heddle::environment& runtime = sim;
  heddle::limited view(runtime.dispatcher_for(heddle::cpu), 1);
  shared.places = {{&sim.add_dispatcher("second loop"), ""}, {&view, ""}};
  for (const heddle::role kind : {heddle::loop, heddle::cpu, heddle::blocking}) {
    shared.places.push_back({&runtime.dispatcher_for(kind), ""});
  }
  stress::interpreter program(shared, seed);
  sim.run([&]() -> task<> {
    std::optional<scarce_memory> shortage;
    if (allocations >= 0) shortage.emplace(allocations, stays_scarce);
    // Under a block, so that the program may give up without ending the test.
    heddle::block around;
    const heddle::outcome<void> ended = co_await around.run(&stress::interpreter::run, &program);
    if (ended.failed()) shared.hear(ended.failure());
  });
  sim.finish();
  const std::string broken = program.audit();
  testing::check(broken.empty() && shared.other_failures.get() == 0, broken);
}

/// Every way to launch work or hand it to another thread.
task<int> tour() {
  std::atomic<int> sum = 0;
  auto add = [&sum]() -> task<int> {
    co_await heddle::yield();
    co_return ++sum;
  };
  heddle::channel<int> results(1);
  co_await heddle::with_scope([&](heddle::scope& s) -> task<> {
    s.launch(add);
    s.launch_inline(add);
    s.launch(heddle::cpu + heddle::named("a name too long to be kept inline"), add);
    s.launch(heddle::blocking, [&]() -> task<> { co_await results.send(co_await add()); });
    co_await s.async(heddle::runtime::current()->loop_at(0), add);
    co_await s.start([&](heddle::continuation<> ready) { ready.resume(); });
    co_await results.receive();
  });
  co_await heddle::with_context(
      heddle::cpu, [&] { return heddle::with_timeout(1h, [&] { return heddle::when_all(add, add, add); }); });
  co_await heddle::when_any(heddle::sleep_for(1h), add);
  co_return sum + co_await heddle::abandonable([] { return 1; });
}

}  // namespace

TEST_CASE("random programs keep the rules under seeded schedules") {
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    stress::stage shared;
    testing::explore({.runs = 5, .each = {.slow_steps = seed % 2 == 0, .on_error = shared.handler()}},
                     [&](testing::simulation& sim) { simulate(sim, shared, seed); });
  }
}

TEST_CASE("random programs keep the rules when cancelled at any point") {
  std::size_t points = 0;
  for (std::uint64_t seed = 0; seed < 15; ++seed) {
    stress::stage shared;
    points += testing::inject_cancellation({.others_must_finish = true, .each = {.on_error = shared.handler()}},
                                           [&](testing::simulation& sim) { simulate(sim, shared, seed); });
  }
  CHECK(points > 50);
}

TEST_CASE("random programs keep the rules, and leak nothing, whichever allocation fails") {
  long reported = 0;
  for (std::uint64_t seed = 0; seed < 16; ++seed) {
    long allowed = 0;
    do {
      const long before = scarce_memory::blocks_in_use();
      {
        stress::stage shared;
        testing::simulation sim({.seed = seed % 2, .on_error = shared.handler()});
        simulate(sim, shared, seed, allowed++, seed % 4 >= 2);
        reported += shared.out_of_memory.get();
      }
      const long after = scarce_memory::blocks_in_use();
      if (seed != 0) REQUIRE(after == before);  // The first runs set up what lasts as long as the process.
    } while (scarce_memory::struck());
  }
  CHECK(reported > 100);
}

TEST_CASE("a real runtime gives bad_alloc or the right result, and leaks nothing, whichever allocation fails") {
  const heddle::runtime_options quiet{
      .on_error = [](const heddle::unhandled_failure&) {}, .cpu_threads = 2, .stall_warning = heddle::duration::max()};
  REQUIRE(heddle::run(quiet, tour) == 10);
  for (const bool stays_scarce : {false, true}) {
    long allowed = 0;
    do {
      const long before = scarce_memory::blocks_in_use();
      std::optional<int> result;
      try {
        const scarce_memory shortage(allowed++, stays_scarce);
        result = heddle::run(quiet, tour);
      } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): there is then no result.
      }
      const long after = scarce_memory::blocks_in_use();
      CAPTURE(allowed);
      REQUIRE(after == before);
      REQUIRE((result ? *result == 10 : scarce_memory::struck()));
    } while (scarce_memory::struck());
    CHECK(allowed > 50);
  }
}

TEST_CASE("shutdown at any moment ends every job, and refuses later ones") {
  int cut_short = 0;
  for (long moment = 0; moment < 120; ++moment) {
    stress::real_stage stage(static_cast<std::uint64_t>(moment) * 10, 10);
    std::atomic<long> statements = 0;
    std::atomic<bool> now = false;
    auto signal = [&] {
      now = true;
      now.notify_one();
    };
    stage.shared.on_statement = [&] {
      if (statements.fetch_add(1, std::memory_order_relaxed) == moment) signal();
    };
    heddle::owned_scope late(stage.runtime);
    const std::jthread stopper([&] {
      now.wait(false);
      stage.runtime.shutdown();
    });
    try {
      stage.runtime.run([&] { return stage.play(); });
    } catch (const heddle::cancelled_error&) {
      ++cut_short;
    }
    signal();
    REQUIRE(stage.audit() == "");
    REQUIRE_THROWS_AS(late.launch(heddle::named("late"), [] {}), heddle::closed_error);
    REQUIRE_THROWS_AS(late.launch(heddle::cpu, [] {}), heddle::closed_error);
  }
  CHECK(cut_short > 0);
}
