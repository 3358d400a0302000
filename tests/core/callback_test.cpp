#include "story.hpp"

#include <memory>
#include <thread>

using heddle::continuation;
using heddle::from_callback;

TEST_CASE("the first completion counts, even before start returns, and a later one leaves its value alone") {
  continuation<std::unique_ptr<int>> stray;
  const auto first = heddle::run([&] {
    return from_callback<std::unique_ptr<int>>([&](const continuation<std::unique_ptr<int>>& k) {
      CHECK(k.resume(std::make_unique<int>(1)));
      CHECK_FALSE(k.fail(std::make_exception_ptr(std::runtime_error("late"))));
      stray = k;
    });
  });
  CHECK(*first == 1);
  auto second = std::make_unique<int>(2);
  CHECK_FALSE(stray.resume(std::move(second)));
  CHECK(second != nullptr);  // NOLINT(bugprone-use-after-move)
}

TEST_CASE("a failure, an exception from start, or dropping every copy makes the await throw") {
  auto await = [](const std::function<void(continuation<>)>& start) {
    heddle::run([&] { return from_callback(start); });
  };
  CHECK_THROWS_WITH(await([](auto k) { k.fail(std::make_exception_ptr(std::runtime_error("told"))); }), "told");
  CHECK_THROWS_WITH(await([](auto /*k*/) { throw std::runtime_error("thrown"); }), "thrown");
  CHECK_THROWS_AS(await([](auto /*k*/) {}), heddle::dropped_continuation);
  std::jthread dropper;
  CHECK_THROWS_AS(await([&](auto k) { dropper = std::jthread([k] {}); }), heddle::dropped_continuation);
}

TEST_CASE("completed from another thread, the task goes on on its own") {
  heddle::run([]() -> task<> {
    const auto home = std::this_thread::get_id();
    for (int i = 0; i < 200; ++i) {
      std::jthread foreign;
      const int got = co_await from_callback<int>([&](auto k) { foreign = std::jthread([k, i] { k.resume(i); }); });
      REQUIRE(got == i);
      REQUIRE(std::this_thread::get_id() == home);
    }
  });
}

TEST_CASE("cancelling runs and destroys the hook, then waits for the continuation") {
  story t;
  auto settled_by = [&](const std::function<void(continuation<int>)>& settle) {
    return t.run([&] {
      return heddle::with_scope([&](scope& s) -> task<> {
        continuation<int> pending;
        const heddle::job child = s.launch([&]() -> task<> {
          const auto buffer = t.watch("buffer");
          const int value = co_await from_callback<int>([&](continuation<int> k) {
            pending = std::move(k);
            return [&t, held = t.watch("hook")] { t.note("hook"); };
          });
          t.note(std::to_string(value));
          co_await t.note_after(1ms, "too far");
        });
        co_await sleep_for(1ms);
        child.cancel();
        co_await sleep_for(2ms);
        child.cancel();
        settle(std::move(pending));
        co_await child.join();
      });
    });
  };
  SUBCASE("a value is delivered") {
    CHECK(settled_by([](auto k) { k.resume(7); }) == "hook@1 ~hook@1 7@3 ~buffer!@3");
  }
  SUBCASE("a failure is the cancellation") {
    CHECK(settled_by([](auto k) { k.fail(std::make_exception_ptr(std::runtime_error("aborted"))); }) ==
          "hook@1 ~hook@1 ~buffer!@3");
  }
  SUBCASE("so is a drop") {
    CHECK(settled_by([](auto /*k*/) {}) == "hook@1 ~hook@1 ~buffer!@3");
  }
}

TEST_CASE("the abandoning form leaves at once, and refuses a late completion") {
  story t;
  continuation<int> pending;
  CHECK(t.cancel_after(1ms, [&]() -> task<> {
    co_await from_callback<int>(heddle::abandon_on_cancel, [&](continuation<int> k) { pending = std::move(k); });
  }) == "cancelled@1");
  CHECK_FALSE(pending.resume(1));
}
