#include "allocation_count.hpp"

#include <heddle/heddle.hpp>

#include <doctest/doctest.h>

#include <memory>

using namespace heddle;
using namespace std::chrono_literals;

TEST_CASE("once it is warm, no send, receive, select or lock allocates") {
  for (const std::ptrdiff_t capacity : std::vector<std::ptrdiff_t>{0, 1, 1024, unlimited}) {
    channel<std::unique_ptr<int>> there(capacity);
    channel<std::unique_ptr<int>> back(capacity);
    mutex lock;
    constexpr int circulating = 100;
    std::size_t when_warm = 0;
    std::size_t at_end = 0;

    auto echo = [&]() -> task<> {
      while (auto item = co_await there.receive()) co_await back.send(std::move(*item));
    };
    std::vector<std::unique_ptr<int>> items;
    for (int i = 0; i < circulating; ++i) items.push_back(std::make_unique<int>(i));
    auto drive = [&]() -> task<> {
      const std::size_t burst = capacity < circulating ? 1 : circulating;
      for (int round = 0; round < 300; ++round) {
        if (round == 100) when_warm = allocations();
        const auto guard = co_await lock.lock();
        for (std::size_t i = 0; i < burst; ++i) co_await there.send(std::move(items[i]));
        for (std::size_t i = 0; i < burst; ++i)
          items[i] = *std::get<0>(co_await select(back.receive(), on_timeout(1h)));
      }
      at_end = allocations();
      there.close();
    };
    const std::size_t when_cold = allocations();
    run({.stall_warning = duration::max()}, [&] { return when_all(echo, drive); });
    CHECK(when_warm > when_cold);
    CHECK(at_end == when_warm);
  }
}
