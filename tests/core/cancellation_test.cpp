#include "story.hpp"
#include "thread_latch.hpp"

#include <atomic>
#include <thread>

using heddle::finally;
using heddle::non_cancellable;
using heddle::with_timeout;

TEST_CASE("cancel runs stop callbacks inside the call, and nothing else of its target") {
  story t;
  CHECK(t.run([&] {
    return heddle::with_scope([&](scope& s) -> task<> {
      const heddle::job child = s.launch([&]() -> task<> {
        const auto local = t.watch("local");
        const std::stop_callback on_stop(heddle::current_stop_token(), [&] { t.note("stop"); });
        co_await heddle::from_callback(heddle::abandon_on_cancel,
                                       [&](const heddle::continuation<>& k) { return [&t, k] { t.note("hook"); }; });
      });
      co_await heddle::yield();
      child.cancel();
      child.cancel();
      t.note("returned");
    });
  }) == "stop@0 returned@0 hook@0 ~local!@0");
}

TEST_CASE("a thread cancels a task that holds its loop and polls a stop token, and half a result is not a success") {
  heddle::job worker;
  thread_latch spinning(1);
  const std::jthread canceller([&] {
    spinning.wait();
    worker.cancel();
  });
  heddle::run([&] {
    return heddle::with_scope([&](scope& s) {
      worker = s.launch([&] {
        const std::stop_token stop = heddle::current_stop_token();
        spinning.count_down();
        while (!stop.stop_requested()) std::this_thread::yield();
        heddle::throw_if_cancelled();
      });
    });
  });
  CHECK(worker.state() == heddle::job_state::cancelled);
}

TEST_CASE("cancellation is sticky: blocks are entered and left, but even a wait that could finish does not") {
  story t;
  auto after_cancel = [&](const std::function<task<>()>& then) {
    return t.cancel_after(1ms, [&]() -> task<> {
      co_await t.insist(2ms, "shield");
      co_await then();
      t.note("went on");
    });
  };
  SUBCASE("blocks") {
    CHECK(after_cancel([&]() -> task<> {
            co_await heddle::with_context(heddle::loop, [&] { t.note("context"); });
            co_await with_timeout(1s, [&] { t.note("timeout"); });
            co_await heddle::with_scope([&](scope& /*s*/) { t.note("scope"); });
          }) == "shield@2 context@2 timeout@2 scope@2 went on@2 completed@2");
  }
  SUBCASE("a hop") {
    CHECK(after_cancel([&] { return heddle::with_context(heddle::cpu, [&] { t.note("hopped"); }); }) ==
          "shield@2 cancelled@2");
  }
  SUBCASE("a wait that is ready") {
    CHECK(after_cancel([]() -> task<> { co_await heddle::job().join(); }) == "shield@2 cancelled@2");
  }
  SUBCASE("a yield") {
    CHECK(after_cancel([]() -> task<> { co_await heddle::yield(); }) == "shield@2 cancelled@2");
  }
}

TEST_CASE("cancellation is no exception: it destroys frames innermost first, and a transaction rolls back") {
  story t;
  auto inner = [&](story::witness /*parameter*/) -> task<> {
    const auto transaction = t.watch("transaction");
    co_await sleep_for(1h);
  };
  CHECK(t.cancel_after(1ms, [&]() -> task<> {
    const auto outer = t.watch("outer");
    try {
      co_await inner(t.watch("parameter"));
    } catch (...) {
      t.note("caught");
    }
  }) == "~transaction!@1 ~parameter!@1 ~outer!@1 cancelled@1");
  CHECK(std::uncaught_exceptions() == 0);
}

TEST_CASE("a shield clears the deadline, and a timeout inside it still works") {
  story t;
  CHECK(t.run([&] {
    return with_timeout(1ms, [&] {
      CHECK(heddle::current_deadline() == heddle::now() + 1ms);
      return non_cancellable([&]() -> task<> {
        CHECK(heddle::current_deadline() == heddle::never);
        co_await t.note_after(2ms, "shielded");
        CHECK_FALSE(heddle::is_cancelled());
        co_await with_timeout(3ms, [] { return sleep_for(1h); });
      });
    });
  }) == "shielded@2 threw:heddle: timed out@5");
}

TEST_CASE("finally cleans up after success, failure and cancellation, and hides no failure") {
  story t;
  auto cleanup = [&] { return t.note_after(2ms, "clean-up"); };
  SUBCASE("success") {
    CHECK(t.run([&]() -> task<> {
      t.note(std::to_string(co_await finally([] { return value_after(1ms, 7); }, cleanup)));
    }) == "clean-up@3 7@3");
  }
  SUBCASE("cancelled before it") {
    CHECK(t.cancel_after(1ms, [&]() -> task<> {
      co_await t.insist(2ms, "shield");
      co_await finally([&] { return t.note_after(1ms, "work"); }, cleanup);
    }) == "shield@2 clean-up@4 cancelled@4");
  }
  SUBCASE("both fail") {
    CHECK(t.run([&]() -> task<> {
      co_await finally([] { return fail_after(1ms, "work"); }, [] { return fail_after(1ms, "clean-up"); });
    }) == "reported:clean-up@2 threw:work@2");
  }
  SUBCASE("the clean-up of cancelled work fails") {
    CHECK(t.cancel_after(1ms, [&] {
      return finally([] { return sleep_for(1h); }, [] { return fail_after(1ms, "clean-up"); });
    }) == "reported:clean-up@2 failed@2");
  }
}

TEST_CASE("bracket releases what was acquired, and says how its use ended") {
  story t;
  auto use_for = [&](std::chrono::milliseconds acquiring, const std::function<task<int>()>& use) {
    return t.cancel_after(5ms, [&]() -> task<> {
      co_await heddle::bracket([&] { return value_after(acquiring, 7); }, [&](int /*resource*/) { return use(); },
                               [&](int resource, const heddle::ending& how) {
                                 const char* word = how.failed() ? " failed" : how.cancelled() ? " cancelled" : " done";
                                 return t.note_after(1ms, std::to_string(resource) + word);
                               });
    });
  };
  SUBCASE("completed") {
    CHECK(use_for(1ms, [] { return value_after(1ms, 0); }) == "7 done@3 completed@5");
  }
  SUBCASE("failed") {
    CHECK(use_for(1ms, [] { return fail_after(1ms, "x"); }) == "7 failed@3 reported:x@3 failed@5");
  }
  SUBCASE("cancelled") {
    CHECK(use_for(1ms, [] { return value_after(1h, 0); }) == "7 cancelled@6 cancelled@6");
  }
  SUBCASE("never acquired") {
    CHECK(use_for(1h, [] { return value_after(1ms, 0); }) == "cancelled@5");
  }
}

TEST_CASE("a timeout waits for its block, and a block that completes gives its value however late") {
  story t;
  CHECK(t.run([&]() -> task<> {
    const int late = co_await with_timeout(1ms, [] { return non_cancellable([] { return value_after(3ms, 7); }); });
    t.note(std::to_string(late));
    co_await heddle::with_deadline(heddle::now() + 1ms, [&] {
      return finally([] { return sleep_for(1h); }, [&] { return t.note_after(2ms, "clean-up"); });
    });
  }) == "7@3 clean-up@6 threw:heddle: timed out@6");
}

TEST_CASE("of nested timeouts, only the one that expired throws") {
  story t;
  auto nested = [&](std::chrono::milliseconds outer, std::chrono::milliseconds inner) {
    return t.run([&] {
      return with_timeout(outer, [&]() -> task<> {
        try {
          co_await with_timeout(inner, [] { return sleep_for(1h); });
        } catch (const heddle::timeout_error&) {
          t.note("inner");
        }
      });
    });
  };
  SUBCASE("inner") { CHECK(nested(5ms, 2ms) == "inner@2"); }
  SUBCASE("outer") { CHECK(nested(2ms, 5ms) == "threw:heddle: timed out@2"); }
  SUBCASE("both at once") { CHECK(nested(2ms, 2ms) == "threw:heddle: timed out@2"); }
  SUBCASE("one that has expired already") { CHECK(nested(5ms, -1ms) == "inner@0"); }
}

TEST_CASE("a sleep is never short: fractions round up, a huge one never ends, and none at all is a yield") {
  story t;
  CHECK(t.cancel_after(24h * 365 * 100, [&] {
    return heddle::with_scope([&](scope& s) {
      auto sleep = [&](auto span, const char* name) {
        s.launch([&t, span, name]() -> task<> {
          co_await sleep_for(span);
          t.note(name);
        });
      };
      sleep(std::chrono::hours::max(), "hours");
      sleep(std::chrono::nanoseconds::max(), "nanoseconds");
      sleep(std::chrono::duration<double>(1e300), "double");
      sleep(0.4ms, "fraction");
      sleep(1ms, "whole");
      sleep(std::chrono::hours::min(), "negative");
      sleep(0ms, "zero");
      s.launch([&] { t.note("queued"); });
      s.launch([]() -> task<> { co_await heddle::sleep_until(std::chrono::system_clock::time_point::max()); });
    });
  }) == "queued@0 negative@0 zero@0 fraction@1 whole@1 cancelled@3153600000000");
}

TEST_CASE("on the real clock, a sleep is not short on any dispatcher") {
  for (const heddle::role where : {heddle::loop, heddle::cpu, heddle::blocking}) {
    const auto slept = heddle::run([where] {
      return heddle::with_context(where, []() -> task<heddle::duration> {
        const auto start = std::chrono::steady_clock::now();
        co_await sleep_for(0.4ms);
        co_return std::chrono::steady_clock::now() - start;
      });
    });
    CHECK(slept >= 400us);
  }
}
