#include <heddle/flow/shared_flow.hpp>
#include <heddle/flow/state_flow.hpp>
#include <heddle/scope.hpp>
#include <heddle/time.hpp>

#include "script.hpp"

#include <doctest/doctest.h>

#include <memory>
#include <string>

using namespace heddle;
using namespace std::chrono_literals;
using script::note;
using script::watch;

namespace {

/// Emits 1 to 4 as fast as it may, 1 ms after a collector that takes 10 ms over each has had 0.
std::string outrun(shared_flow_options options) {
  return script::run([&]() -> task<> {
    shared_flow<int> hot(options);
    co_await with_scope([&](scope& s) -> task<> {
      s.launch(watch, hot.as_flow(), 10ms);
      co_await hot.wait_for_collectors();
      co_await hot.emit(0);
      co_await sleep_for(1ms);
      for (int i = 1; i <= 4; ++i) co_await hot.emit(i);
      note("sent,dropped=" + std::to_string(hot.dropped()));
      hot.close();
    });
  });
}

}  // namespace

TEST_CASE("a shared_flow gives each item to every collector, after its replay") {
  CHECK(script::run([]() -> task<> {
          shared_flow<int> hot({.replay = 2});
          for (int i = 1; i <= 3; ++i) co_await hot.emit(i);
          co_await with_scope([&](scope& s) -> task<> {
            s.launch(watch, hot.as_flow(), 0ms);
            s.launch(watch, hot.as_flow() | flows::take(3), 1ms);
            co_await sleep_for(5ms);
            co_await hot.emit(4);
            co_await sleep_for(5ms);
            note("collectors=" + std::to_string(hot.collectors()));
            hot.close(std::make_exception_ptr(std::runtime_error("broken")));
          });
          CHECK_FALSE(hot.try_emit(5));
        }) == "2 3 2 3@1 4@5 4@5 end@6 collectors=1@10 failed:broken@10");
}

TEST_CASE("a shared_flow with no collector and no replay keeps nothing") {
  const auto item = std::make_shared<int>();
  shared_flow<std::shared_ptr<int>> hot({.buffer = 1});
  CHECK(hot.try_emit(item));
  CHECK(hot.try_emit(item));
  CHECK(item.use_count() == 1);
}

TEST_CASE("a slow collector makes the emitter wait, or loses the items that the policy says") {
  CHECK(outrun({.buffer = 2}) == "0 1@10 2@20 sent,dropped=0@20 3@30 4@40 end@50");
  CHECK(outrun({.buffer = 2, .when_full = overflow::drop_oldest}) == "0 sent,dropped=2@1 3@10 4@20 end@30");
  CHECK(outrun({.buffer = 2, .when_full = overflow::drop_newest}) == "0 sent,dropped=2@1 1@10 2@20 end@30");
}

TEST_CASE("a waiting emitter leaves no item if cancelled, goes on if the collector leaves, and throws if closed") {
  CHECK(script::run([]() -> task<> {
          shared_flow<int> hot({.buffer = 1});
          auto emit = [&](int item) -> task<> {
            try {
              co_await hot.emit(item);
              note("sent" + std::to_string(item));
            } catch (const channel_closed&) {
              note("closed");
            }
          };
          co_await with_scope([&](scope& s) -> task<> {
            s.launch(watch, hot.as_flow() | flows::take(2), 10ms);
            s.launch(emit, 1);
            s.launch(emit, 2);
            const job given_up = s.launch(emit, 3);
            s.launch(emit, 4);
            s.launch(emit, 5);
            co_await sleep_for(5ms);
            given_up.cancel();
            co_await sleep_for(20ms);
            s.launch(watch, hot.as_flow(), 10ms);
            for (int i = 6; i <= 8; ++i) s.launch(emit, i);
            co_await sleep_for(5ms);
            hot.close();
          });
        }) == "sent1 1 sent2 2@10 sent4@10 end@20 sent5@20 sent6@25 6@25 sent7@25 closed@30 7@35 end@45");
}

TEST_CASE("a state_flow gives its present value, skips to the newest, never repeats, and ends with its owner") {
  CHECK(script::run([] {
          return with_scope([](scope& s) -> task<> {
            state_flow<int> level(1);
            s.launch(watch, level.as_flow(), 10ms);
            co_await sleep_for(1ms);
            level.set(2);
            level.update([](int old) { return old + 1; });
            CHECK(level.value() == 3);
            co_await sleep_for(10ms);
            level.set(4);
            level.set(3);
            co_await sleep_for(20ms);
            CHECK(level.collectors() == 1);
            level.set(5);
          });
        }) == "1 3@10 5@31 end@41");
}
