#include "allocation_count.hpp"

#include <heddle/heddle.hpp>

#include <doctest/doctest.h>

using namespace std::chrono_literals;
using heddle::task;

namespace {

constexpr heddle::context_key<int> number;

task<int> yield_once() {
  co_await heddle::yield();
  co_return 1;
}

task<> every_hot_path() {
  co_await heddle::with_scope([](heddle::scope& s) -> task<> {
    s.launch(yield_once);
    co_await s.async(yield_once);
    const heddle::job sleeper = s.launch([] { return heddle::sleep_for(1h); });
    co_await heddle::yield();
    sleeper.cancel();
  });
  co_await heddle::when_all(yield_once(), yield_once());
  co_await heddle::when_any(heddle::sleep_for(1h), yield_once());
  co_await heddle::with_timeout(1h, yield_once);
  co_await heddle::with_context(heddle::cpu + number(1), yield_once);
  co_await heddle::from_callback([](const heddle::continuation<>& done) { done.resume(); });
}

}  // namespace

TEST_CASE("once warm, no await, launch, fork, timeout, hop, callback or cancellation allocates") {
  const std::size_t when_cold = allocations();
  heddle::run({.cpu_threads = 1, .stall_warning = heddle::duration::max()}, [&]() -> task<> {
    for (int round = 0; round < 10; ++round) co_await every_hot_path();
    const std::size_t when_warm = allocations();
    for (int round = 0; round < 1000; ++round) co_await every_hot_path();
    const std::size_t at_end = allocations();
    CHECK(when_warm > when_cold);
    CHECK(at_end == when_warm);
  });
}
