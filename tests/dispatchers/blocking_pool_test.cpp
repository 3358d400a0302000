#include "story.hpp"
#include "thread_latch.hpp"
#include "thread_supply.hpp"

#include <algorithm>
#include <array>
#include <set>

using namespace heddle;

namespace {

/// A call that says when it has started, and then blocks until it is let go.
class held_call {
 public:
  void operator()() {
    started_.set();
    let_go_.wait();
    finished = true;
  }
  task<> started() { co_await started_.wait(); }
  void let_go() { let_go_.count_down(); }

  std::atomic<bool> finished = false;

 private:
  event started_;
  thread_latch let_go_{1};
};

/// Runs `count` calls on `where` that end only if they all run at once. Gives their threads' names.
task<std::set<std::string>> run_together(context where, int count) {
  thread_latch all(count);
  std::mutex guard;
  std::set<std::string> names;
  co_await with_scope([&](scope& s) {
    for (int i = 0; i != count; ++i) {
      s.launch(where, [&] {
        all.arrive_and_wait();
        const std::lock_guard held(guard);
        names.insert(thread_name());
      });
    }
  });
  co_return names;
}

}  // namespace

TEST_CASE("the blocking pool grows to 64 threads, or one for each CPU") {
  CHECK(blocking_pool().size() == std::max<std::size_t>(64, usable_cpus()));
  CHECK(blocking_pool_options{}.keep_alive == 60s);
  const std::set<std::string> names = run([] { return run_together(blocking, 64); });
  CHECK(names.size() == 64);
  CHECK(names.contains("heddle-block-0"));
  CHECK(names.contains("heddle-block-63"));
}

TEST_CASE("when the blocking pool cannot grow, calls wait for a thread and run in order") {
  thread_supply supply;
  std::size_t limit = 1;
  SUBCASE("because it is full") {}
  SUBCASE("because the system refuses a thread") {
    limit = 8;
    supply.allowed = 1;
  }
  held_call first;
  std::vector<int> order;
  run({.blocking_threads = limit, .start_thread = supply.starter()}, [&] {
    return with_scope([&](scope& s) -> task<> {
      s.launch(blocking, [&] { first(); });
      co_await first.started();
      for (int i = 0; i != 4; ++i) s.launch(blocking, [&order, i] { order.push_back(i); });
      first.let_go();
    });
  });
  CHECK(order == std::vector{0, 1, 2, 3});
  CHECK(supply.made == 1);
}

TEST_CASE("a blocking call fails if there is no thread and none can be made, and a later one works") {
  thread_supply supply;
  supply.allowed = 0;
  runtime host({.start_thread = supply.starter()});
  const auto call = [] { return with_context(blocking, [] { return 1; }); };
  CHECK_THROWS_WITH_AS(host.run(call), doctest::Contains("cannot start heddle-block-0"), std::system_error);
  CHECK_THROWS_AS(host.run([] { return with_scope([](scope& s) { s.launch(blocking, [] {}); }); }), std::system_error);
  CHECK_THROWS_AS(host.run([] { return abandonable([] {}); }), std::system_error);
  supply.allowed = 1;
  CHECK(host.run(call) == 1);
}

TEST_CASE("idle threads retire, and the pool grows again") {
  thread_supply supply;
  blocking_pool pool({.keep_alive = 1ms, .start_thread = supply.starter()});
  for (int round = 0; round != 2; ++round) {
    CHECK(run([&] { return run_together(pool, 3); }).contains("heddle-block-0"));
    supply.wait_until_ended(supply.made);
    CHECK(pool.statistics().threads == 0);
  }
}

TEST_CASE("the last thread does not retire while a job is away from the pool") {
  thread_supply supply;
  supply.allowed = 1;
  blocking_pool pool({.keep_alive{}, .start_thread = supply.starter()});
  run([&] {
    return with_context(pool, [&]() -> task<> {
      co_await with_context(loop, [] { return sleep_for(5ms); });
      CHECK(supply.ended == 0);
    });
  });
  supply.wait_until_ended(1);
}

TEST_CASE("a cancelled blocking call that has not started never does, and does not wait for a thread") {
  held_call occupant;
  bool ran = false;
  run({.blocking_threads = 1}, [&]() -> task<> {
    limited view(blocking, 1);
    co_await with_scope([&](scope& s) -> task<> {
      s.launch(blocking, [&] { occupant(); });
      co_await occupant.started();
      const auto call = [&] { ran = true; };
      const std::vector<job> waiting{s.launch(blocking, call), s.launch(view, call),
                                     s.launch_inline([&] { return with_context(blocking, call); }),
                                     s.launch_inline([&] { return abandonable(call); })};
      for (const job& each : waiting) each.cancel();
      for (const job& each : waiting) {
        co_await each.join();
        CHECK(each.state() == job_state::cancelled);
      }
      occupant.let_go();
    });
  });
  CHECK_FALSE(ran);
}

TEST_CASE("a cancelled blocking call that has started is waited for") {
  held_call call;
  run([&] {
    return with_scope([&](scope& s) -> task<> {
      const job caller = s.launch([&] { return with_context(blocking, [&] { call(); }); });
      co_await call.started();
      caller.cancel();
      co_await sleep_for(2ms);
      CHECK_FALSE(caller.done());
      call.let_go();
      co_await caller.join();
      CHECK(call.finished);
    });
  });
}

TEST_CASE("abandonable gives its call's result or failure, and lends it the caller's values but no deadline") {
  run([]() -> task<> {
    const auto twice = [](std::unique_ptr<int> number) { return std::make_unique<int>(*number * 2); };
    CHECK(*co_await abandonable(twice, std::make_unique<int>(21)) == 42);
    CHECK(co_await abandonable([](const std::string& text) { return text + "!"; }, "hello") == "hello!");

    const auto look = [] {
      return *task_name.get() + (current_deadline() == never ? " on " : " hurried on ") + thread_name();
    };
    const auto hurried = [&] { return with_timeout(1h, [&] { return abandonable(look); }); };
    CHECK((co_await with_context(named("lookup"), hurried)).starts_with("lookup on heddle-block-"));
  });
  CHECK_THROWS_WITH(run([] { return abandonable([] { throw std::runtime_error("no such host"); }); }), "no such host");
}

TEST_CASE("an abandoned call keeps its arguments, is waited for by the runtime, and has its failure reported") {
  held_call call;
  std::vector<std::string> reported;
  std::atomic<bool> told_to_stop = false;
  const auto lookup = [&](const std::string& host) {
    call();
    told_to_stop = current_stop_token().stop_requested();
    throw std::runtime_error(host);
  };
  run({.on_error = [&](const unhandled_failure& failure) { reported.push_back(describe(failure.error)); }}, [&] {
    return with_scope([&](scope& s) -> task<> {
      const job caller =
          s.launch([&] { return abandonable(lookup, std::string("a name too long to be stored inline")); });
      co_await call.started();
      caller.cancel();
      co_await caller.join();
      CHECK_FALSE(call.finished);
      call.let_go();
    });
  });
  CHECK(told_to_stop);
  CHECK(reported == std::vector<std::string>{"a name too long to be stored inline"});
}

TEST_CASE("clean-up can use abandonable while the runtime shuts down") {
  int result = 0;
  const auto clean_up = [&]() -> task<> { result = co_await abandonable([] { return 9; }); };
  const auto shut_down = []() -> task<> {
    environment::current()->root().cancel();
    co_await yield();
  };
  CHECK_THROWS_AS(run([&] { return finally(shut_down, clean_up); }), cancelled_error);
  CHECK(result == 9);
}

TEST_CASE("under stress, abandonable races with cancellation and loses no failure") {
  std::atomic<int> thrown = 0;
  std::atomic<int> seen = 0;
  const auto fail = [&] {
    ++thrown;
    throw std::runtime_error("failed");
  };
  run({.on_error = [&](const unhandled_failure& /*failure*/) { ++seen; }, .blocking_threads = 2}, [&] {
    return with_supervisor([&](scope& s) -> task<> {
      for (int round = 0; round != 300; ++round) {
        const job caller = s.launch(cpu, [&] { return abandonable(fail); });
        for (int wait = 0; wait != round % 4; ++wait) co_await with_context(cpu, [] {});
        caller.cancel();
      }
    });
  });
  CHECK(seen == thrown);
}

TEST_CASE("a single thread has its name, keeps to itself, and is no loop") {
  thread_supply supply;
  single_thread database("database", supply.starter());
  CHECK(supply.made == 0);
  run([&]() -> task<> {
    for (int i = 0; i != 3; ++i) CHECK(co_await with_context(database, thread_name) == "database");
    CHECK(co_await with_context(database, [] { return &resolve(loop); }) == current_dispatcher());
  });
  CHECK(supply.made == 1);
}

TEST_CASE("a limited view runs as many steps at once as it may, and no more") {
  for (const role kind : {cpu, blocking}) {
    std::atomic<int> inside = 0;
    std::atomic<bool> crowded = false;
    const auto step = [&] {
      if (++inside > 3) crowded = true;
      std::this_thread::yield();
      --inside;
    };
    run({.cpu_threads = 6}, [&]() -> task<> {
      limited view(kind, 3);
      CHECK((co_await run_together(view, 3)).size() == 3);

      // With every place taken, one more has to wait, however many threads are free.
      std::array<held_call, 3> holders;
      co_await with_scope([&](scope& s) -> task<> {
        for (held_call& holder : holders) s.launch(view, [&holder] { holder(); });
        for (held_call& holder : holders) co_await holder.started();
        const job extra = s.launch(view, [] {});
        co_await sleep_for(3ms);
        CHECK_FALSE(extra.done());
        for (held_call& holder : holders) holder.let_go();
        for (int i = 0; i != 100; ++i) s.launch(view, [&] { return when_all(step, step, step); });
      });
    });
    CHECK_FALSE(crowded);
  }
}

TEST_CASE("a view limited to one serves first come, first served, and a job that waits makes room") {
  std::string order;
  run({.cpu_threads = 4}, [&]() -> task<> {
    limited view(cpu, 1);
    event last_has_run;
    co_await with_scope([&](scope& s) {
      s.launch(view, [&]() -> task<> {
        order += '<';
        co_await last_has_run.wait();
        order += '>';
      });
      for (char letter = 'a'; letter <= 'z'; ++letter) s.launch(view, [&order, letter] { order += letter; });
      s.launch(view, [&] { last_has_run.set(); });
    });
  });
  CHECK(order == "<abcdefghijklmnopqrstuvwxyz>");
}

TEST_CASE("a view needs a limit above zero, and a task to resolve a role") {
  cpu_pool pool;
  CHECK_THROWS_AS(limited(pool, 0), std::invalid_argument);
  CHECK_THROWS_AS(limited(cpu, 1), std::logic_error);
}
