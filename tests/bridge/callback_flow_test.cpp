#include <heddle/bridge/callback_flow.hpp>
#include <heddle/dispatchers/runtime.hpp>
#include <heddle/flow/collectors.hpp>
#include <heddle/scope.hpp>
#include <heddle/time.hpp>

#include "script.hpp"

#include <doctest/doctest.h>

#include <functional>
#include <string>
#include <thread>
#include <vector>

using namespace heddle;
using namespace std::chrono_literals;
using script::mentions;
using script::note;
using script::play;

namespace {

/// A library with one listener, which calls `at_once` while it is being subscribed to.
struct library {
  flow<int> events(std::function<void(const flow_feed<int>&)> at_once, callback_flow_options options = {}) {
    return callback_flow<int>(
        [this, at_once](flow_feed<int> feed) {
          listener = feed;
          at_once(feed);
          return [] { note("unsubscribed"); };
        },
        options);
  }

  flow_feed<int> listener;
};

void push_four(const flow_feed<int>& feed) {
  for (int i = 1; i <= 4; ++i) feed.push(i);
  feed.close();
}

}  // namespace

TEST_CASE("callbacks that come before subscribing returns are kept, and those after the end are refused") {
  library source;
  const flow<int> items = source.events(push_four);
  CHECK(play(items) == "1 2 3 4 unsubscribed end");
  CHECK(play(items) == "1 2 3 4 unsubscribed end");
  CHECK_FALSE(source.listener.push(5));
  CHECK_FALSE(source.listener.close());
  CHECK_FALSE(flow_feed<int>().push(1));
}

TEST_CASE("overflow fails the flow after the buffered items, unless it is told to drop") {
  library source;
  const std::string failed = play(source.events(push_four, {.capacity = 2}));
  CHECK(failed.starts_with("1 2 unsubscribed failed:heddle: a callback ran more than 2 items ahead"));
  CHECK(play(source.events(push_four, {2, feed_overflow::drop_oldest})) == "3 4 unsubscribed end");
  CHECK(play(source.events(push_four, {2, feed_overflow::drop_newest})) == "1 2 unsubscribed end");
  CHECK(source.listener.dropped() == 2);
  CHECK_THROWS_AS(static_cast<void>(source.events(push_four, {.capacity = 0})), std::invalid_argument);
}

TEST_CASE("it unsubscribes once when the source fails, the collector fails or stops, or no callback ever comes") {
  library source;
  CHECK(play(source.events([](const flow_feed<int>& feed) {
          feed.push(1);
          CHECK(feed.fail(std::make_exception_ptr(std::runtime_error("broken"))));
          CHECK_FALSE(feed.close());
        })) == "1 unsubscribed failed:broken");

  const flow<int> open = source.events([](const flow_feed<int>& feed) { feed.push(1); });
  CHECK(play(open | flows::take(1)) == "1 unsubscribed end");
  CHECK_FALSE(source.listener.push(2));
  CHECK(play(open | flows::map([](int) -> int { throw std::runtime_error("refused"); })) ==
        "unsubscribed failed:refused");
  CHECK(script::run([&] {
          return with_scope([&](scope& s) -> task<> {
            const job collector = s.launch(script::watch, open, 0ms);
            co_await sleep_for(1s);
            collector.cancel();
          });
        }) == "1 unsubscribed@1000");
}

TEST_CASE("subscribing and unsubscribing may both wait") {
  const flow<int> items = callback_flow<int>([](flow_feed<int> feed) -> task<std::function<task<>()>> {
    co_await sleep_for(5ms);
    feed.push(1);
    co_return [feed]() -> task<> {
      CHECK_FALSE(feed.push(2));
      co_await sleep_for(5ms);
      note("unsubscribed");
    };
  });
  CHECK(play(items | flows::take(1)) == "1@5 unsubscribed@10 end@10");
}

TEST_CASE("a feed that is dropped, or a subscription that throws, fails the flow instead of hanging") {
  CHECK(play(callback_flow<int>([](const flow_feed<int>& feed) { feed.push(1); })) ==
        std::string("1 failed:") + dropped_feed().what());
  flow_feed<int> kept;
  CHECK(play(callback_flow<int>([&](flow_feed<int> feed) {
          kept = std::move(feed);
          throw std::runtime_error("refused");
        })) == "failed:refused");
  CHECK_FALSE(kept.push(1));
}

TEST_CASE("callbacks from several threads are each collected once, in their thread's order, on the collector's") {
  static constexpr int each = 5000;
  std::vector<std::jthread> threads;
  const flow<int> items = callback_flow<int>(
      [&](const flow_feed<int>& feed) {
        for (int first : {0, each}) {
          threads.emplace_back([feed, first] {
            for (int i = first; i < first + each; ++i) feed.push(i);
          });
        }
      },
      {.capacity = 2 * each});
  int next[] = {0, each};
  const auto home = std::this_thread::get_id();
  auto check = [&](int item) {
    if (item == next[item / each] && std::this_thread::get_id() == home) ++next[item / each];
  };
  run([&] { return (items | flows::take(2 * each)).collect(check); });
  CHECK(next[0] == each);
  CHECK(next[1] == 2 * each);
}
