#include <heddle/dispatchers/poller.hpp>

#include "../../dispatchers/cpu_pool/stealing_deque.hpp"
#include "story.hpp"
#include "thread_latch.hpp"
#include "thread_supply.hpp"

#include <asio/post.hpp>
#include <asio/steady_timer.hpp>

#include <sys/resource.h>

#include <algorithm>
#include <numeric>

using namespace heddle;

namespace {

/// Waits through the current dispatcher's poller, and gives the thread that ran the handler.
task<std::string> poller_event() {
  asio::steady_timer alarm(current_dispatcher()->io_poller()->context(), 1ms);
  co_return co_await from_callback<std::string>([&](continuation<std::string> done) {
    alarm.async_wait([done](std::error_code /*never cancelled*/) { done.resume(thread_name()); });
  });
}

task<> yield_forever() {
  for (;;) co_await yield();
}

/// Ends only if all who share the latch are on threads at once.
task<> meet(thread_latch& all) {
  all.arrive_and_wait();
  co_return;
}

task<int> count_leaves(int depth) {
  if (depth == 0) co_return 1;
  const auto [left, right] = co_await when_all(count_leaves(depth - 1), count_leaves(depth - 1));
  co_return left + right;
}

long times_slept() {
  rusage used{};
  getrusage(RUSAGE_SELF, &used);
  return used.ru_nvcsw;
}

}  // namespace

TEST_CASE("the CPU pool has a worker for each usable CPU, and starts none until work comes") {
  CHECK(cpu_pool().size() == usable_cpus());
  thread_supply supply;
  cpu_pool pool({.threads = 8, .start_thread = supply.starter()});
  static_cast<void>(pool.io_poller());
  CHECK(supply.made == 0);
  CHECK(run([&] { return with_context(pool, thread_name); }).starts_with("heddle-cpu-"));
  pool.shutdown();
  CHECK(supply.ended == supply.made);
  CHECK_THROWS_AS(run([&] { return with_context(pool, [] {}); }), closed_error);
}

TEST_CASE("no job is stranded behind a busy worker while another is idle") {
  constexpr int workers = 4;
  cpu_pool pool({.threads = workers});
  std::function<task<>(thread_latch&)> round;
  const auto launch_all = [&](thread_latch& all) {
    return with_scope([&](scope& s) {
      for (int i = 0; i != workers; ++i) s.launch(pool, meet, std::ref(all));
    });
  };

  SUBCASE("launched from a loop") { round = launch_all; }
  SUBCASE("launched by a worker that then blocks") {
    round = [&](thread_latch& all) {
      return with_context(pool, [&] {
        return with_scope([&](scope& s) {
          for (int i = 1; i != workers; ++i) s.launch(meet, std::ref(all));
          all.arrive_and_wait();
        });
      });
    };
  }
  SUBCASE("as children of when_all") {
    round = [&](thread_latch& all) {
      return with_context(pool, [&]() -> task<> { co_await when_all(meet(all), meet(all), meet(all), meet(all)); });
    };
  }
  SUBCASE("while a stream of short calls has workers spinning or dozing") {
    round = [&](thread_latch& all) {
      return with_scope([&](scope& s) -> task<> {
        for (int i = 0; i != 16; ++i) {
          s.launch_daemon([&]() -> task<> {
            for (;;) co_await with_context(pool, [] {});
          });
        }
        for (int i = 0; i != 20; ++i) co_await with_context(pool, [] {});
        co_await with_context(pool, [&] { return launch_all(all); });
      });
    };
  }
  SUBCASE("with a worker asleep in the poller") {
    static_cast<void>(pool.io_poller());
    round = launch_all;
  }

  int rounds = 0;
  run([&]() -> task<> {
    for (; rounds != 60; ++rounds) {
      thread_latch all(workers);
      co_await round(all);
      if (rounds % 20 == 0) co_await sleep_for(1ms);  // Some rounds should find the workers asleep.
    }
  });
  CHECK(rounds == 60);
}

TEST_CASE("one worker starts children in launch order, however many there are") {
  std::vector<int> expected(2000);
  std::iota(expected.begin(), expected.end(), 0);
  std::vector<int> started;
  const auto launch_all = [&](scope& s) {
    for (const int number : expected) s.launch([&started, number] { started.push_back(number); });
  };
  run({.cpu_threads = 1}, [&] { return with_context(cpu, [&] { return with_scope(launch_all); }); });
  CHECK(started == expected);
}

TEST_CASE("workers that always have jobs of their own still serve other threads and the poller") {
  for (const int yielders : {1, 255, 256, 700}) {
    CAPTURE(yielders);
    const std::string polled_on = run({.cpu_threads = 1}, [&] {
      return with_context(cpu, [&] {
        return with_scope([&](scope& s) -> task<std::string> {
          for (int i = 0; i != yielders; ++i) s.launch_daemon(yield_forever);
          co_await with_context(loop, [] {});
          co_return co_await poller_event();
        });
      });
    });
    CHECK(polled_on == "heddle-cpu-0");
  }
}

TEST_CASE("a job that the poller finds ready does not wait for a busy worker's whole queue") {
  int steps = 0;
  const auto count_steps = [&]() -> task<> {
    for (;; ++steps) co_await yield();
  };
  const auto measure = [&](scope& s) -> task<int> {
    for (int i = 0; i != 100; ++i) s.launch_daemon(count_steps);
    while (steps == 0) co_await yield();
    const int steps_when_ready = co_await from_callback<int>([&](continuation<int> done) {
      asio::post(current_dispatcher()->io_poller()->context(), [&steps, done] { done.resume(steps); });
    });
    co_return steps - steps_when_ready;
  };
  CHECK(run({.cpu_threads = 1}, [&] { return with_context(cpu, [&] { return with_scope(measure); }); }) <= 1);
}

TEST_CASE("an idle worker waits in the poller, which has no thread of its own") {
  thread_supply supply;
  cpu_pool pool({.threads = 1, .start_thread = supply.starter()});
  run([&]() -> task<> {
    co_await with_context(pool, [] {});
    // From outside, while the worker sleeps and knows nothing of a poller.
    co_await sleep_for(1ms);
    co_await from_callback(
        [&](continuation<> done) { asio::post(pool.io_poller()->context(), [done] { done.resume(); }); });
    for (int i = 0; i != 5; ++i) CHECK(co_await with_context(pool, poller_event) == "heddle-cpu-0");
  });
  CHECK(supply.made == 1);
}

TEST_CASE("a worker that leaves the poller for a long job hands it to an idle one") {
  int rounds = 0;
  run({.cpu_threads = 2}, [&]() -> task<> {
    for (; rounds != 10; ++rounds) {
      thread_latch served(1);
      co_await with_context(cpu, [&]() -> task<> {
        co_await poller_event();
        asio::steady_timer alarm(current_dispatcher()->io_poller()->context(), 1ms);
        alarm.async_wait([&](std::error_code /*never cancelled*/) { served.count_down(); });
        served.wait();
      });
    }
  });
  CHECK(rounds == 10);
}

TEST_CASE("the CPU pool makes do with the threads that it can get") {
  thread_supply supply;
  runtime host({.cpu_threads = 4, .start_thread = supply.starter()});
  const auto work = [] { return with_context(cpu, [] { return count_leaves(10); }); };
  supply.allowed = 0;
  CHECK_THROWS_WITH_AS(host.run(work), doctest::Contains("cannot start heddle-cpu-0"), std::system_error);
  supply.allowed = 1;
  CHECK(host.run(work) == 1024);
  CHECK(supply.made == 1);

  // As work goes on coming, it asks again.
  supply.allowed = 4;
  while (supply.made == 1) host.run(work);
}

TEST_CASE("a runtime at rest does not wake") {
  run({.cpu_threads = 3}, []() -> task<> {
    co_await with_context(cpu, poller_event);
    for (int i = 0; i != 200; ++i) co_await with_context(cpu, [] { return count_leaves(3); });
    co_await with_context(blocking, [] {});
    // Threads may be slow to settle on a loaded machine. One that wakes at intervals never does.
    bool rested = false;
    for (int attempt = 0; attempt != 200 && !rested; ++attempt) {
      const long before = times_slept();
      co_await sleep_for(30ms);
      rested = times_slept() - before <= 2;  // The loop's own sleep, and perhaps a sanitizer's.
    }
    CHECK(rested);
  });
}

TEST_CASE("under stress, every step that enters a stealing deque leaves it once") {
  struct counted final : runnable {
    void run() noexcept override { ++runs; }
    int runs = 0;
  };
  std::vector<counted> steps(100'000);
  detail::stealing_deque victim;
  {
    const auto thieve = [&](const std::stop_token& stop) {
      detail::stealing_deque own;
      while (!stop.stop_requested()) {
        if (!own.steal_from(victim)) std::this_thread::yield();
        while (runnable* step = own.pop()) step->run();
      }
    };
    const std::jthread first(thieve);
    const std::jthread second(thieve);
    for (counted& step : steps) {
      while (!victim.push(step)) {
        if (runnable* oldest = victim.pop()) oldest->run();
      }
    }
    while (runnable* step = victim.pop()) step->run();
  }
  CHECK(std::all_of(steps.begin(), steps.end(), [](const counted& step) { return step.runs == 1; }));
}

TEST_CASE("under stress, jobs that hop, fork and yield among all dispatchers lose no step") {
  std::atomic<int> leaves = 0;
  std::atomic<int> misplaced = 0;
  run({.loops = 2, .cpu_threads = 4, .blocking_threads = 3}, [&]() -> task<> {
    limited narrow(cpu, 2);
    single_thread lone("lone");
    const std::vector<dispatcher*> places{&resolve(cpu), &resolve(blocking), &narrow,
                                          &lone,         &resolve(cpu),      &runtime::current()->loop_at(1)};
    const auto wander = [&](std::size_t seed) -> task<> {
      const dispatcher* home = current_dispatcher();
      for (std::size_t step = 0; step != 20; ++step) {
        leaves += co_await with_context(*places[(seed + step * step) % places.size()], [] { return count_leaves(3); });
        if (step % 3 == 0) co_await yield();
        if (current_dispatcher() != home) ++misplaced;
      }
    };
    co_await with_scope([&](scope& s) {
      for (std::size_t seed = 0; seed != 300; ++seed) s.launch(*places[seed % places.size()], wander, seed);
    });
  });
  CHECK(leaves == 300 * 20 * 8);
  CHECK(misplaced == 0);
}
