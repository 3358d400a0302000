#include "allocation_count.hpp"

#include <heddle/dispatchers/runtime.hpp>
#include <heddle/flow/combining.hpp>
#include <heddle/flow/shared_flow.hpp>

#include <doctest/doctest.h>

#include <vector>

using namespace heddle;

namespace {

flow<int> endless() {
  for (;;) co_yield 1;
}

flow<int> just(int item) { co_yield item; }

task<int> later(int item) { co_return item; }

flow<int> relayed_from_hot() {
  shared_flow<int> hot;
  auto& emit = co_await current_emitter;
  co_await when_all(emit.all(hot.as_flow()), endless().collect([&](int item) { return hot.emit(item); }));
}

}  // namespace

TEST_CASE("once a pipeline is warm, no emit allocates") {
  const std::vector<flow<int>> pipelines{
      endless() | flows::map([](int item) { return item + 1; }) | flows::filter(later) | flows::scan(0, std::plus()),
      endless() | flows::flat_map(just) | flows::buffer(),
      flows::zip(flows::merge(endless(), endless()), endless(), std::plus()),
      endless() | flows::map_concurrent(4, later), relayed_from_hot()};
  for (const flow<int>& items : pipelines) {
    int seen = 0;
    std::size_t when_warm = 0;
    std::size_t at_end = 0;
    auto count = [&](int /*item*/) { (++seen <= 3000 ? when_warm : at_end) = allocations(); };
    run({.stall_warning = duration::max()}, [&] { return (items | flows::take(10'000)).collect(count); });
    CHECK(when_warm != 0);
    CHECK(at_end == when_warm);
  }
}
