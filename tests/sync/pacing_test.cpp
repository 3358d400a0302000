#include "trials.hpp"

#include <heddle/sync/retry.hpp>
#include <heddle/sync/ticker.hpp>

#include <doctest/doctest.h>

#include <cmath>
#include <set>

using namespace heddle;
using namespace std::chrono_literals;
using testing::check;
using testing::elapsed;

TEST_CASE("a ticker does not drift, and gives missed ticks as one") {
  testing::run([]() -> task<> {
    ticker beat(10ms);
    for (int i = 1; i <= 1000; ++i) {
      REQUIRE(co_await beat.next() == 1);
      REQUIRE(elapsed() == i * 10ms);
      co_await sleep_for(7ms);
    }
    co_await sleep_for(28ms);
    CHECK(co_await beat.next() == 3);
    CHECK(elapsed() == 10'035ms);
    CHECK(co_await beat.next() == 1);
    CHECK(elapsed() == 10'040ms);

    co_await sleep_for(3ms);
    beat.reset();
    CHECK(co_await trials::throws<timeout_error>(with_timeout(1ms, [&] { return beat.next(); })));
    co_await beat.next();
    CHECK(elapsed() == 10'053ms);
  });
}

TEST_CASE("a ticker needs a period, and a huge one never ticks") {
  CHECK_THROWS_AS(ticker(0s), std::invalid_argument);
  CHECK_THROWS_AS(ticker(-1s), std::invalid_argument);
  CHECK(ticker(std::chrono::hours::max()).due() == never);
}

TEST_CASE("retry waits longer after each failure, and gives the first success") {
  std::vector<duration> tries;
  auto fetch = [&]() -> task<int> {
    tries.push_back(elapsed());
    if (tries.size() < 5) throw std::runtime_error("busy");
    co_return 7;
  };
  CHECK(testing::run([&] { return retry({.attempts = 5, .initial = 1s, .longest = 5s, .jitter = 0}, fetch); }) == 7);
  CHECK(tries == std::vector<duration>{0s, 1s, 3s, 7s, 12s});
}

TEST_CASE("retry throws the last failure, and at once one that is not worth retrying") {
  int tries = 0;
  auto fail = [&] { throw std::runtime_error(std::to_string(++tries)); };
  CHECK_THROWS_WITH(testing::run([&] { return retry(fail); }), "5");
  auto before_seven = [](const std::exception& error) { return std::stoi(error.what()) < 7; };
  CHECK_THROWS_WITH(testing::run([&] { return retry({.attempts = unlimited}, fail, before_seven); }), "7");
}

TEST_CASE("jitter spreads the waits within its fraction, and no count of failures overflows") {
  const backoff policy{.initial = 1s, .jitter = 0.25};
  std::set<duration> waits;
  for (int i = 0; i < 1000; ++i) waits.insert(policy.delay(1));
  CHECK((*waits.begin() >= 750ms && *waits.begin() < 800ms));
  CHECK((*waits.rbegin() <= 1s && *waits.rbegin() > 950ms));
  CHECK(backoff{.jitter = 0}.delay(unlimited) == 30s);
  CHECK(backoff{.initial = 0s}.delay(unlimited) == 0s);
  CHECK(backoff{.initial = 1min, .jitter = 0}.delay(3) == 1min);
  CHECK(backoff{.longest = duration::max(), .jitter = 0}.delay(unlimited) == duration::max());
}

TEST_CASE("a policy that makes no sense is refused") {
  for (const backoff& bad :
       {backoff{.attempts = 0}, {.initial = -1s}, {.factor = 0.5}, {.factor = NAN}, {.longest = -1s}, {.jitter = 2}}) {
    CHECK_THROWS_AS(testing::run([&] { return retry(bad, [] {}); }), std::invalid_argument);
  }
}

TEST_CASE("under any order and any cancellation, retries stay within their number and no tick is early") {
  trials::try_everything([](testing::simulation& sim) {
    int tries = 0;
    std::int64_t ticks = 0;
    auto flaky = [&]() -> task<> {
      co_await yield();
      if (++tries < 3) throw std::runtime_error("busy");
    };
    auto count_ticks = [&]() -> task<> {
      ticker beat(50ms);
      while (ticks < 3) ticks += co_await beat.next();
    };
    sim.run([&] { return trials::spread([&] { return retry(flaky); }, count_ticks); });
    check(sim.injected() ? tries <= 3 : tries == 3 && ticks == 3);
    check(ticks * 50ms <= sim.elapsed());
  });
}
