#include "story.hpp"
#include "thread_latch.hpp"
#include "thread_supply.hpp"

#include <algorithm>
#include <array>
#include <condition_variable>

// Only there under the thread sanitizer, which makes a round many times slower.
extern "C" [[gnu::weak]] void __tsan_init();

using namespace heddle;

namespace {

/// Says that it has started, and sleeps until cancelled. Its clean-up visits both pools.
task<> sleep_until_cancelled(thread_latch& started, std::atomic<int>& cleaned_up) {
  const auto sleep = [&]() -> task<> {
    started.count_down();
    co_await sleep_for(1h);
  };
  co_await finally(sleep, [&]() -> task<> {
    co_await with_context(cpu, [] {});
    co_await with_context(blocking, [&] { ++cleaned_up; });
  });
}

/// Goes from one thread to another. The taker spins for a moment, and then sleeps, which on a loaded machine is far
/// quicker than the yielding that the standard library's waits begin with.
class baton {
 public:
  void pass() {
    const std::lock_guard held(mutex_);
    passed_ = true;
    changed_.notify_one();
  }
  void take() {
    for (int look = 0; look != 500 && !passed_; ++look) continue;
    std::unique_lock held(mutex_);
    changed_.wait(held, [this] { return passed_.exchange(false); });
  }

 private:
  std::atomic<bool> passed_ = false;
  std::mutex mutex_;
  std::condition_variable changed_;
};

}  // namespace

TEST_CASE("a runtime starts no thread until one is needed, and the caller's thread keeps its name") {
  thread_supply supply;
  const std::string own_name = thread_name();
  CHECK(run({.start_thread = supply.starter()}, [&]() -> task<std::string> {
          co_await with_timeout(1h, [] { return sleep_for(1ms); });
          co_return thread_name();
        }) == own_name);
  CHECK(supply.made == 0);
}

TEST_CASE("a group has a loop for each usable CPU, and gives them in turn") {
  CHECK(runtime().loop_count() == usable_cpus());
  runtime host({.loops = 3});
  std::string names;
  host.run([&]() -> task<> {
    for (int i = 0; i != 4; ++i) names += co_await with_context(host.loops().next(), thread_name) + " ";
  });
  CHECK(names == "heddle-loop-0 heddle-loop-1 heddle-loop-2 heddle-loop-0 ");
  CHECK_THROWS_AS(static_cast<void>(host.loop_at(3)), std::out_of_range);
}

TEST_CASE("work that came from no loop gets the group's first") {
  runtime host;
  owned_scope background(host, cpu);
  const deferred<std::string> where = background.async([] { return with_context(loop, thread_name); });
  CHECK(host.run([&] { return where; }) == "heddle-loop-0");
}

TEST_CASE("shutdown cancels the tasks that sleep on each dispatcher, waits for them, and joins the threads") {
  thread_supply supply;
  runtime host({.start_thread = supply.starter()});
  thread_latch started(4);
  std::atomic<int> cleaned_up = 0;
  std::optional<owned_scope> left_behind;
  host.run([&]() -> task<> {
    left_behind.emplace();
    for (const context& where : {context(loop), context(cpu), context(blocking), context(host.loop_at(0))}) {
      left_behind->launch(where, sleep_until_cancelled, std::ref(started), std::ref(cleaned_up));
    }
    co_await with_context(blocking, [&] { started.wait(); });
  });

  SUBCASE("from one thread") { host.shutdown(); }
  SUBCASE("from several at once, each of which waits") {
    std::atomic<int> saw_the_end = 0;
    {
      std::vector<std::jthread> callers;
      for (int i = 0; i != 3; ++i) {
        callers.emplace_back([&] {
          host.shutdown();
          if (cleaned_up == 4 && supply.ended == supply.made) ++saw_the_end;
        });
      }
    }
    CHECK(saw_the_end == 3);
  }
  CHECK(cleaned_up == 4);
  CHECK(supply.ended == supply.made);
}

TEST_CASE("after shutdown every way in is refused") {
  runtime host;
  owned_scope background(host);
  const std::vector<dispatcher*> places{&host.dispatcher_for(cpu), &host.dispatcher_for(blocking), &host.loop_at(0),
                                        host.run(current_dispatcher)};
  host.shutdown();
  CHECK_THROWS_AS(host.run([] {}), closed_error);
  CHECK_THROWS_AS(background.launch([] {}), closed_error);
  CHECK_THROWS_AS(owned_scope{host}, closed_error);
  CHECK_THROWS_AS(static_cast<void>(host.loop_at(0)), closed_error);
  for (dispatcher* where : places) CHECK_THROWS_AS(run([&] { return with_context(*where, [] {}); }), closed_error);
}

TEST_CASE("run and shutdown inside a task are errors, not deadlocks") {
  runtime host;
  for (const role kind : {loop, cpu, blocking}) {
    const auto inside = [&](const std::function<void()>& call) { host.run([&] { return with_context(kind, call); }); };
    CHECK_THROWS_WITH_AS(inside([] { run([] {}); }), doctest::Contains("co_await the work"), std::logic_error);
    CHECK_THROWS_WITH_AS(inside([&] { host.shutdown(); }), doctest::Contains("root().cancel()"), std::logic_error);
  }
}

TEST_CASE("a task may own another runtime") {
  thread_latch started(1);
  std::atomic<int> cleaned_up = 0;
  run([&] {
    std::optional<owned_scope> background;
    runtime inner;
    background.emplace(inner, inner.loop_at(0));
    background->launch(sleep_until_cancelled, std::ref(started), std::ref(cleaned_up));
    started.wait();
  });
  CHECK(cleaned_up == 1);
}

TEST_CASE("a slow shutdown names the jobs that hold it up, and goes on waiting") {
  const captured_log log;
  bool finished = false;
  event shutting_down;
  const auto upload = [&]() -> task<> {
    const shield_block shield;
    // It goes on only once shutdown runs its loop. The warning is then on the pool's clock, and is due first.
    co_await shutting_down.wait();
    co_await with_context(blocking, [] { return sleep_for(5ms); });
    finished = true;
  };
  runtime host({.shutdown_warning = 1ms});
  owned_scope background(host, *host.run(current_dispatcher));
  host.run([&] { background.launch_inline(named("stubborn-upload"), upload); });
  shutting_down.set();
  host.shutdown();
  CHECK(finished);
  CHECK(log.text().find("shutdown is held up") != std::string::npos);
  CHECK(log.text().find("stubborn-upload") != std::string::npos);
}

TEST_CASE("several threads can run one runtime at once, each on a loop of its own") {
  runtime host;
  channel<int> numbers(0);
  const std::jthread sender([&] { host.run([&] { return numbers.send(7); }); });
  CHECK(host.run([&] { return numbers.receive(); }) == 7);
}

TEST_CASE("shutdown from another thread ends the runs in progress, and what earlier runs left on their loops") {
  runtime host;
  thread_latch both_running(2);
  thread_latch started(3);
  std::atomic<int> cleaned_up = 0;
  std::array<std::optional<owned_scope>, 2> left_behind;
  const auto leave_a_job = [&](std::size_t index) {
    host.run([&] {
      left_behind[index].emplace();
      left_behind[index]->launch_inline(sleep_until_cancelled, std::ref(started), std::ref(cleaned_up));
      both_running.arrive_and_wait();
    });
  };
  {
    const std::jthread first(leave_a_job, 0);
    const std::jthread second(leave_a_job, 1);
  }

  int expected = 2;
  std::jthread runner;
  SUBCASE("with no run in progress") { started.count_down(); }
  SUBCASE("with one") {
    ++expected;
    runner = std::jthread([&] {
      CHECK_THROWS_AS(host.run([&] { return sleep_until_cancelled(started, cleaned_up); }), cancelled_error);
    });
  }
  started.wait();
  host.shutdown();
  CHECK(cleaned_up == expected);
}

TEST_CASE("under stress, work that races with shutdown is either refused or brought to an end") {
  for (int round = 0; round != 40; ++round) {
    runtime host({.loops = 1, .cpu_threads = 2});
    owned_scope background(host, round % 2 == 0 ? cpu : loop);
    std::vector<job> accepted;
    thread_latch launching(1);
    std::jthread launcher([&] {
      launching.count_down();
      try {
        while (accepted.size() != 200)
          accepted.push_back(background.launch([] { return with_context(blocking, yield); }));
      } catch (const closed_error&) {  // NOLINT(bugprone-empty-catch): this is how it should end.
      }
    });
    launching.wait();
    host.shutdown();
    launcher.join();
    CHECK(std::all_of(accepted.begin(), accepted.end(), [](const job& each) { return each.done(); }));
  }
}

TEST_CASE("run never hangs on a task that another thread completes at that very moment") {
  const int rounds = __tsan_init != nullptr ? 5'000 : 100'000;
  runtime host;
  continuation<int> handed_over;
  baton waiting;
  long sum = 0;

  // The completer spins, so that it strikes while the loop is still on its way to sleep.
  const std::jthread completer([&] {
    for (int round = 0; round != rounds; ++round) {
      waiting.take();
      std::exchange(handed_over, {}).resume(1);
    }
  });
  for (int round = 0; round != rounds; ++round) {
    sum += host.run([&] {
      return from_callback<int>([&](continuation<int> done) {
        handed_over = std::move(done);
        waiting.pass();
      });
    });
  }
  CHECK(sum == rounds);
}
