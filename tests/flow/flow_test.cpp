#include <doctest/doctest.h>
#include <heddle/flow/flow.hpp>
#include <heddle/heddle.hpp>
#include <string>
#include <vector>
using namespace heddle;
using namespace std::chrono_literals;
static flow<int> numbers(int n) {
  for (int i = 0; i < n; ++i) co_yield i;
}
TEST_CASE("a flow emits from its body, from nested blocks and from other flows") {
  std::vector<int> seen;
  run([&]() -> task<> {
    auto items = make_flow([]() -> flow<int> {
      co_yield numbers(2);
      auto& emit = co_await current_emitter;
      co_await with_timeout(1s, [&] { return emit(7); });
      co_yield 8;
    });
    co_await items.collect([&](int n) { seen.push_back(n); });
    co_await items.collect([&](int n) -> task<> {
      co_await yield();
      seen.push_back(n);
    });
    co_await make_flow<int>([](emitter<int>& emit) { return emit.all(make_flow(numbers, 1)); }).collect([&](int n) {
      seen.push_back(n);
    });
  });
  CHECK(seen == std::vector{0, 1, 7, 8, 0, 1, 7, 8, 0});
}
