// The rules still hold on the unusual ways out of a block.

#include "story.hpp"

#include <atomic>

namespace {

/// Its move throws at the given count, as that of a container may when memory is short.
struct brittle {
  explicit brittle(int moves) : moves_left(moves) {}
  brittle(const brittle& other) : moves_left(other.moves_left - 1) {
    if (moves_left == 0) throw std::runtime_error("move");
  }
  int moves_left;
};

task<> nothing() { co_return; }

}  // namespace

TEST_CASE("a body that unwinds in a scope that nobody cancelled still outlives its children") {
  story t;
  auto with_child = [&](std::function<task<>()> leave) {
    return t.cancel_after(1s, [&] {
      return heddle::with_scope([&](scope& s) -> task<> {
        const auto local = t.watch("local");
        s.launch([&] { return t.insist(5ms, "child"); });
        co_await sleep_for(1ms);
        co_await leave();
      });
    });
  };
  SUBCASE("by its own wish") {
    CHECK(with_child([]() -> task<> { co_await heddle::end_as_cancelled(); }) == "child@5 ~local!@5 cancelled@1000");
  }
  SUBCASE("through a block that has no run") {
    CHECK(with_child([]() -> task<> {
            const heddle::timeout_block brief(1ms);
            co_await sleep_for(1h);
          }) == "child@5 ~local!@5 cancelled@1000");
  }
  SUBCASE("because a child of when_all cancelled the job that it had been given") {
    auto give_up = []() -> task<> {
      heddle::current_job().cancel();
      co_await sleep_for(1h);
    };
    CHECK(with_child([&]() -> task<> { co_await heddle::when_all(sleep_for(1h), give_up); }) ==
          "child@5 ~local!@5 cancelled@1000");
  }
}

TEST_CASE("a result that throws as it is moved skips no hop back, clean-up or wait for children") {
  for (int moves = 1; moves < 5; ++moves) {
    CAPTURE(moves);
    heddle::run([moves]() -> task<> {
      auto make = [moves] { return brittle(moves); };
      const heddle::dispatcher* const home = heddle::current_dispatcher();
      const std::string thread = heddle::thread_name();
      bool cleaned = false;
      heddle::job child;
      auto body = [&](scope& s) {
        child = s.launch(nothing);
        return make();
      };
      for (const std::function<task<brittle>()>& attempt :
           std::vector<std::function<task<brittle>()>>{[&] { return heddle::with_context(heddle::blocking, make); },
                                                       [&] { return heddle::finally(make, [&] { cleaned = true; }); },
                                                       [&] { return heddle::with_scope(body); }}) {
        try {
          co_await attempt();
        } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): what is left matters.
        }
        REQUIRE(heddle::current_dispatcher() == home);
        REQUIRE(heddle::thread_name() == thread);
      }
      CHECK(cleaned);
      CHECK(child.done());
    });
  }
}

TEST_CASE("a runner of when_any that only ever forks does not keep the others from starting") {
  heddle::run([]() -> task<> {
    auto search = []() -> task<> {
      for (int round = 0; round < 1'000'000; ++round) co_await heddle::when_all(nothing(), nothing());
    };
    const auto [searched, answer] = co_await heddle::when_any(search, [] { return 7; });
    CHECK(!searched);
    CHECK(answer == 7);
  });
}

TEST_CASE("a job that awaits its sibling's result is unwound, not thrown at, when both are cancelled") {
  std::atomic<int> caught = 0;
  for (int round = 0; round < 10; ++round) {
    std::atomic<bool> polling = false;
    auto poll = [&] {
      for (polling = true;;) heddle::throw_if_cancelled();
    };
    auto await_result = [&](heddle::deferred<void> result) -> task<> {
      try {
        co_await result;
      } catch (const heddle::cancelled_error&) {
        ++caught;
      }
    };
    auto family = [&](scope& s) {
      const heddle::deferred<void> first = s.async(heddle::blocking, poll);
      // The first ends while the cancellation is still on its way through these to the last.
      for (int i = 0; i < 3000; ++i) s.launch([] { return sleep_for(1h); });
      s.launch(await_result, first);
    };
    heddle::run([&] {
      return heddle::with_scope([&](scope& s) -> task<> {
        const heddle::job parent = s.launch([&] { return heddle::with_scope(family); });
        for (int turn = 0; turn < 2 || !polling; ++turn) co_await heddle::yield();
        parent.cancel();
      });
    });
  }
  CHECK(caught == 0);
}

TEST_CASE("a cancelled body that was about to hop waits for its children, and unwinds, on its own thread") {
  std::string unwound_on;
  auto body = [&](scope& s) -> task<> {
    const std::shared_ptr<void> local(nullptr, [&](void*) { unwound_on = heddle::thread_name(); });
    s.launch(nothing);
    heddle::current_job().cancel();
    co_await heddle::with_context(heddle::blocking, nothing);
  };
  CHECK_THROWS_AS(heddle::run([&] { return heddle::with_scope(body); }), heddle::cancelled_error);
  CHECK(unwound_on == heddle::thread_name());
}
