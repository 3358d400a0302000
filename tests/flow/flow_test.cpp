// What holds for every flow: who runs where, and how it fails and stops.

#include <heddle/flow/flows.hpp>
#include <heddle/heddle.hpp>

#include "script.hpp"

#include <doctest/doctest.h>

#include <memory>
#include <string>
#include <thread>
#include <vector>

using namespace heddle;
using namespace std::chrono_literals;
using script::emits;
using script::mentions;
using script::note;
using script::play;

namespace {

constexpr context_key<std::string> owner{"owner"};

flow<int> numbers(int count) {
  for (int i = 0; i < count; ++i) co_yield i;
}

flow<int> endless() {
  for (;;) co_yield 1;
}

flow<int> countdown(int from) {
  if (from == 0) co_return;
  co_yield from;
  co_yield countdown(from - 1);
}

int refuse(int /*item*/) { throw std::runtime_error("refused"); }

}  // namespace

TEST_CASE("a flow does nothing until it is collected, and then waits for its collector at each item") {
  CHECK(script::run([]() -> task<> {
          flow<int> items = make_flow([]() -> flow<int> {
            note("started");
            co_yield 1;
            note("resumed");
            co_yield 2;
          });
          co_await sleep_for(5ms);
          co_await script::watch(items, 10ms);
        }) == "started@5 1@5 resumed@15 2@15 end@25");
}

TEST_CASE("co_yield of a flow emits all of it, however deep that goes") {
  CHECK(play(countdown(3)) == "3 2 1 end");
  CHECK(run([] { return countdown(20'000) | flows::count(); }) == 20'000);
}

TEST_CASE("make_flow keeps its lambda, its arguments and their temporaries, and starts anew for each collector") {
  auto lengths = [prefix = std::string(40, 'x')](const std::string& text) -> flow<int> {
    co_await yield();
    co_yield static_cast<int>(prefix.size() + text.size());
  };
  const flow<int> items = make_flow(std::move(lengths), "a text that is too long to fit inside a string");
  CHECK(items.repeatable());
  CHECK(play(items) == "86 end");
  CHECK(play(items) == "86 end");
}

TEST_CASE("misuse is refused with a message that names the way out") {
  flow<int> once = numbers(2);
  CHECK(play(once) == "0 1 end");
  CHECK(mentions(play(once), "already collected"));
  CHECK(mentions(script::message_of([] { static_cast<void>(numbers(1) | flows::retry()); }), "make_flow"));

  const flow<int> moved = std::move(once);
  // NOLINTBEGIN(bugprone-use-after-move)
  CHECK(mentions(play(once), "moved from"));
  CHECK(mentions(script::message_of([&] { static_cast<void>(once | flows::take(1)); }), "moved from"));
  // NOLINTEND(bugprone-use-after-move)

  CHECK(script::message_of([] { flows::take(-1); }) == "heddle: the count given to take is -1: make it 0 or more");
  CHECK_THROWS_AS(flows::drop(-1), std::invalid_argument);
  CHECK_THROWS_AS(flows::chunk(0), std::invalid_argument);
  CHECK_THROWS_AS(flows::chunk(1, 0s), std::invalid_argument);
  CHECK_THROWS_AS(flows::buffer(-1), std::invalid_argument);
  CHECK_THROWS_AS(flows::buffer(0, overflow::drop_oldest), std::invalid_argument);
  CHECK_THROWS_AS(flows::map_concurrent(0, refuse), std::invalid_argument);
  CHECK_THROWS_AS(flows::merge_map(0, numbers), std::invalid_argument);
  CHECK_THROWS_AS(flows::debounce(-1s), std::invalid_argument);
  CHECK_THROWS_AS(flows::sample(0s), std::invalid_argument);
  CHECK_THROWS_AS(flows::retry({.attempts = 0}), std::invalid_argument);
  CHECK_THROWS_AS(shared_flow<int>({.replay = -1}), std::invalid_argument);
  CHECK_THROWS_AS(shared_flow<int>({.buffer = 0}), std::invalid_argument);
}

TEST_CASE("the collector keeps its thread, values and deadline wherever the producer emits from") {
  const flow<int> items = make_flow<int>([](emitter<int>& emit) -> task<> {
    co_await emit(0);
    co_await with_context(cpu + owner("producer"), [&] { return emit(1); });
    co_await with_timeout(1h, [&] { return emit(2); });
    co_await non_cancellable([&] { return emit(3); });
    co_await with_scope([&](scope& s) { s.launch(blocking, [&] { return emit.all(flows::of(4, 5)); }); });
  });
  std::vector<int> at_home;
  const auto thread = std::this_thread::get_id();
  auto collect = [&]() -> task<> {
    const time_point deadline = current_deadline();
    co_await items.collect([&](int item) -> task<> {
      co_await yield();
      if (std::this_thread::get_id() == thread && *owner.get() == "collector" && current_deadline() == deadline) {
        at_home.push_back(item);
      }
    });
  };
  run([&] { return with_context(owner("collector"), [&] { return with_timeout(5h, collect); }); });
  CHECK(at_home == std::vector{0, 1, 2, 3, 4, 5});
}

TEST_CASE("children that emit at once are collected one at a time") {
  auto items = []() -> flow<int> {
    auto& emit = co_await current_emitter;
    co_await when_all(emit(1), emit(2), emit(3));
  };
  CHECK(play(items(), 10ms) == "1 2@10 3@20 end@30");
}

TEST_CASE("an emitter refuses a job that is no part of its flow") {
  CHECK(mentions(script::run([] {
                   return with_scope([](scope& outside) {
                     return script::watch(make_flow<int>([&outside](emitter<int>& emit) -> task<> {
                       co_await outside
                           .launch(
                               [&] { return script::watch(make_flow<int>([&](emitter<int>&) { return emit(1); })); })
                           .join();
                     }));
                   });
                 }),
                 "belongs to another task's flow"));
}

TEST_CASE("a producer's timeout waits for the collector's item, and is thrown in the producer") {
  auto items = []() -> flow<int> {
    auto& emit = co_await current_emitter;
    try {
      co_await with_timeout(5ms, [&]() -> task<> {
        co_await emit(1);
        co_await emit(2);
      });
    } catch (const timeout_error&) {
      note("producer-timed-out");
    }
    co_yield 3;
  };
  CHECK(play(items(), 20ms) == "1 producer-timed-out@20 3@20 end@40");
}

TEST_CASE("a collector's timeout is not the producer's to catch") {
  auto items = []() -> flow<int> {
    auto& emit = co_await current_emitter;
    try {
      co_await with_timeout(1h, [&] { return emit(1); });
    } catch (const timeout_error&) {
      note("confused");
    }
    note("went-on");
  };
  auto slow = [](int /*item*/) { return with_timeout(5ms, [] { return sleep_for(1s); }); };
  CHECK(play(items() | flows::on_each(slow)) == std::string("failed:") + timeout_error().what() + "@5");
}

TEST_CASE("a collector's timeout interrupts it even if the producer emits under a shield") {
  CHECK(script::run([]() -> task<> {
          const flow<int> items = make_flow<int>([](emitter<int>& emit) {
            return non_cancellable([&emit]() -> task<> {
              for (;;) co_await emit(1);
            });
          });
          try {
            co_await with_timeout(5ms, [&] { return script::watch(items, 1h); });
          } catch (const timeout_error&) {
            note("timed-out");
          }
        }) == "1 timed-out@5");
}

TEST_CASE("a failure downstream passes no catch and no operator upstream, and nothing runs after its co_yield") {
  const flow<int> careless = make_flow([]() -> flow<int> {
    try {
      co_yield 1;
      note("committed");
    } catch (...) {
      note("swallowed");
    }
    co_yield 2;
  });
  const flow<int> guarded =
      careless | flows::retry() | flows::catch_error([](const std::exception& /*error*/) { note("caught"); });
  CHECK(play(guarded | flows::map(refuse)) == "failed:refused");
  CHECK(play(guarded | flows::map([](int item) -> task<int> {
               co_await sleep_for(1ms);
               co_return refuse(item);
             })) == "failed:refused@1");
  CHECK_THROWS_WITH(run([&] { return guarded.collect(refuse); }), "refused");
}

TEST_CASE("stopping early cancels the producer, waits for its clean-up, and emits nothing more") {
  const flow<int> items = make_flow<int>([](emitter<int>& emit) {
    return finally(
        [&emit]() -> task<> {
          for (int i = 0;; ++i) {
            co_await emit(i);
            note("after");
          }
        },
        [&emit]() -> task<> {
          co_await sleep_for(7ms);
          note("cleaned");
          co_await emit(99);
          note("emitted-to-nobody");
        });
  });
  CHECK(play(items | flows::take(2)) == "0 after 1 cleaned@7 end@7");
}

TEST_CASE("a failure in the producer's clean-up is thrown, unless it would hide the collector's") {
  const flow<int> items = emits("1 2") | flows::finally([] { throw std::runtime_error("cleanup"); });
  CHECK(play(items | flows::take(1)) == "1 failed:cleanup");
  CHECK(play(items | flows::map(refuse)) == "reported:cleanup failed:refused");
  CHECK(play(items | flows::buffer(0) | flows::take(1)) == "1 failed:cleanup");
}

TEST_CASE("a pipeline that is always ready lets timers run, and can be cancelled") {
  std::vector<flow<int>> sources{endless(), endless() | flows::filter([](int) { return false; }),
                                 endless() | flows::conflate(),
                                 endless() | flows::flat_map([](int) { return flows::empty<int>(); })};
  for (const flow<int>& items : sources) {
    CHECK_THROWS_AS(run([&] { return with_timeout(2ms, [&] { return items.collect([](int) {}); }); }), timeout_error);
  }
}

TEST_CASE("items that can only be moved pass through every kind of operator") {
  using box = std::unique_ptr<int>;
  auto boxes = [] {
    std::vector<box> made;
    for (int i = 1; i <= 3; ++i) made.push_back(std::make_unique<int>(i));
    return flows::from(std::move(made));
  };
  auto same = [](box item) -> flow<box> { co_yield std::move(item); };
  CHECK_FALSE(boxes().repeatable());
  flow<box> items = boxes() | flows::filter([](const box& item) { return *item != 2; }) | flows::flat_map(same) |
                    flows::map_concurrent(2, [](box item) { return item; }) | flows::buffer();
  CHECK(play(flows::zip(items, boxes(), [](box a, box b) { return *a * 10 + *b; })) == "11 32 end");
  CHECK(play(flows::combine(boxes() | flows::debounce(1ms), boxes() | flows::take(1),
                            [](const box& a, const box& b) { return *a * 10 + *b; })) == "31 end");
}
