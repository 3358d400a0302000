#include "story.hpp"
#include "thread_latch.hpp"

#include <array>
#include <atomic>
#include <list>
#include <memory>
#include <numeric>
#include <ranges>

using heddle::first_success;
using heddle::when_all;
using heddle::when_any;

namespace {

task<long> fib(int n) {
  if (n < 2) co_return n;
  const auto [a, b] = co_await when_all(fib(n - 1), fib(n - 2));
  co_return a + b;
}

task<int> twice(const int& value) { co_return 2 * co_await value_after(1ms, 0) + 2 * value; }

task<int> stubborn(std::chrono::milliseconds delay, int value) {
  return heddle::non_cancellable([=] { return value_after(delay, value); });
}

}  // namespace

TEST_CASE("when_all runs tasks, other awaitables and callables at once, and gives a tuple") {
  story t;
  int target = 0;
  CHECK(t.run([&]() -> task<> {
    auto [number, nothing, owner, reference] = co_await when_all(
        value_after(3ms, 1), sleep_for(2ms), [] { return std::make_unique<int>(2); }, [&]() -> int& { return target; });
    static_assert(std::is_same_v<decltype(nothing), std::monostate>);
    CHECK(&reference == &target);
    t.note(std::to_string(number + *owner));
  }) == "3@3");
}

TEST_CASE("when_all fails as a scope does") {
  story t;
  CHECK(t.run([&]() -> task<> {
    co_await when_all(t.note_after(9ms, "cancelled"), fail_after(1ms, "first"),
                      heddle::non_cancellable([] { return fail_after(3ms, "second"); }));
  }) == "reported:second@3 threw:first@3");
  CHECK(t.reported.size() == 1);
}

TEST_CASE("a child of when_all that fails at once keeps the others from starting") {
  story t;
  CHECK(t.run([&]() -> task<> {
    co_await when_all([] { throw std::runtime_error("boom"); },
                      [&t, held = t.watch("callable")] { t.note("started"); });
  }) == "~callable!@0 threw:boom@0");
}

TEST_CASE("a cancelled when_all waits for all its children, and returns only if each completed") {
  story t;
  SUBCASE("cut short") {
    CHECK(t.cancel_after(1ms, [&]() -> task<> {
      const auto local = t.watch("local");
      co_await when_all(sleep_for(1h), t.insist(4ms, "child"));
    }) == "child@4 ~local!@4 cancelled@4");
  }
  SUBCASE("whole") {
    CHECK(t.cancel_after(1ms, [&]() -> task<> { co_await when_all(stubborn(2ms, 1), stubborn(3ms, 2)); }) ==
          "completed@3");
  }
}

TEST_CASE("when_all takes any kind of range, and keeps its order") {
  story t;
  CHECK(t.run([&]() -> task<> {
    const std::vector doubled{2, 4, 6};
    const std::list linked{1, 2, 3};
    auto got = co_await when_all(linked, twice);
    CHECK(got == doubled);
    got = co_await when_all(std::views::iota(1, 4), twice);
    CHECK(got == doubled);
    got = co_await when_all(std::views::iota(1) | std::views::take_while([](int n) { return n < 4; }), twice);
    CHECK(got == doubled);

    std::vector<task<int>> tasks;
    for (const int value : doubled) tasks.push_back(value_after(std::chrono::milliseconds(7 - value), value));
    got = co_await when_all(std::move(tasks));
    CHECK(got == doubled);

    std::vector<std::unique_ptr<int>> owners(1);
    co_await when_all(std::move(owners), [&](std::unique_ptr<int> /*owner*/) { t.note("moved"); });
    got = co_await when_all(std::vector<int>(), twice);
    CHECK(got.empty());
  }) == "moved@8");
}

TEST_CASE("a limit bounds how many run at once") {
  story t;
  CHECK(t.run([&]() -> task<> {
    auto work = [&](int n) { return t.note_after(std::chrono::milliseconds(n), std::to_string(n)); };
    const std::array items{5, 1, 2, 3};
    co_await when_all(items, work, 2);
    CHECK_THROWS_AS(co_await when_all(items, work, 0), std::invalid_argument);
  }) == "1@1 2@3 5@5 3@6");
}

TEST_CASE("on the CPU pool, when_all gives the right sum, and a child that holds its thread strands no sibling") {
  thread_latch both(2);
  auto meet = [&] { both.arrive_and_wait(); };
  CHECK(heddle::run({.cpu_threads = 2}, [&] {
          return heddle::with_context(heddle::cpu, [&]() -> task<long> {
            co_await when_all(meet, meet);
            co_return co_await fib(22);
          });
        }) == 17711);
}

TEST_CASE("a timeout stops a fork-join that never waits") {
  for (const heddle::role where : {heddle::loop, heddle::cpu}) {
    auto endless = [where] { return heddle::with_context(where, [] { return fib(90); }); };
    CHECK_THROWS_AS(heddle::run([&] { return heddle::with_timeout(2ms, endless); }), heddle::timeout_error);
  }
}

TEST_CASE("when_any cancels the rest, waits for them, and gives every result") {
  story t;
  CHECK(t.run([&]() -> task<> {
    const auto [slow, fast, late] = co_await when_any(sleep_for(1h), value_after(1ms, 1), stubborn(3ms, 2));
    CHECK_FALSE(slow.has_value());
    t.note(std::to_string(fast.value()) + std::to_string(late.value()));
    const auto results = co_await when_any(std::views::iota(1, 3), [](int n) { return value_after(3ms - n * 1ms, n); });
    t.note(std::to_string(results[0].value_or(0)) + std::to_string(results[1].value_or(0)));
    CHECK_THROWS_AS(co_await when_any(std::vector<task<>>()), std::invalid_argument);
  }) == "12@3 02@4");
}

TEST_CASE("when_any loses neither a result nor a failure, whatever cancelled the others") {
  story t;
  auto race = [&](task<int> first) -> task<> {
    const auto [a, b] = co_await when_any(std::move(first), stubborn(3ms, 2));
    t.note(std::to_string(b.value()));
  };
  SUBCASE("the caller") {
    CHECK(t.cancel_after(1ms, [&] { return race(value_after(1h, 1)); }) == "2@3 completed@3");
  }
  SUBCASE("a failure") {
    CHECK(t.run([&] { return race(fail_after(1ms, "boom")); }) == "reported:boom@3 2@3");
  }
  SUBCASE("a failure, with no result") {
    CHECK(t.run([&]() -> task<> { co_await when_any(fail_after(1ms, "boom"), sleep_for(1h)); }) == "threw:boom@1");
  }
}

TEST_CASE("first_success fails only if all do") {
  story t;
  SUBCASE("one succeeds") {
    CHECK(t.run([&]() -> task<> {
      t.note(std::to_string(co_await first_success(fail_after(1ms, "a"), value_after(2ms, 7), value_after(1h, 8))));
    }) == "7@2");
  }
  SUBCASE("one at a time") {
    CHECK(t.run([&]() -> task<> {
      auto attempt = [](int n) { return n == 2 ? value_after(1ms, n) : fail_after(1ms, "no"); };
      t.note(std::to_string(co_await first_success(std::views::iota(0, 5), attempt, 1)));
    }) == "2@3");
  }
  SUBCASE("none does") {
    CHECK(t.run([&]() -> task<> { co_await first_success(fail_after(2ms, "b"), fail_after(1ms, "a")); }) ==
          "reported:b@2 threw:a@2");
  }
}
