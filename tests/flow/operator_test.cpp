// What each operator emits, and when.

#include <heddle/flow/flows.hpp>
#include <heddle/heddle.hpp>

#include "script.hpp"

#include <doctest/doctest.h>

#include <set>
#include <span>
#include <string>
#include <vector>

using namespace heddle;
using namespace std::chrono_literals;
using script::emits;
using script::note;
using script::play;

namespace {

/// Takes as many milliseconds as the item says, and fails on 13.
task<int> slowly(int item) {
  co_await sleep_for(std::chrono::milliseconds(item));
  if (item == 13) throw std::runtime_error("unlucky");
  co_return item;
}

int digits(const std::vector<int>& group) {
  int number = 0;
  for (const int digit : group) number = number * 10 + digit;
  return number;
}

flow<int> echoes(int item) { return emits(std::to_string(item) + " +10 " + std::to_string(item * 10), "inner"); }

int join_digits(int a, int b) { return a * 10 + b; }

}  // namespace

TEST_CASE("a range is kept or lent, and is read anew by each collector") {
  std::vector items{1, 2};
  const flow<int> kept = flows::from(items);
  const flow<int> lent = flows::from(std::ref(items));
  const flow<int> viewed = flows::from(std::span(items));
  items[0] = 7;
  CHECK(play(flows::concat(kept, kept, lent, flows::empty<int>(), viewed)) == "1 2 1 2 7 2 7 2 end");
}

TEST_CASE("a flow over a channel takes only what it emits, and ends as the channel does") {
  CHECK(script::run([]() -> task<> {
          channel<int> queue(8);
          co_await (flows::of(1, 2, 3) | flows::send_to(queue));
          co_await script::watch(flows::from(queue) | flows::take(2));
          queue.close(std::make_exception_ptr(std::runtime_error("broken")));
          co_await script::watch(flows::from(queue));
          try {
            co_await (emits("4 5", "sender") | flows::send_to(queue));
          } catch (const channel_closed&) {
            note("closed");
          }
        }) == "1 2 end 3 failed:broken sender-stopped closed");
}

TEST_CASE("collectors give a container, a total, a count or the first item") {
  const flow<int> items = flows::of(3, 1, 3);
  CHECK(run([&] { return items | flows::to_vector(); }) == std::vector{3, 1, 3});
  CHECK(run([&] { return items | flows::to<std::set<int>>(); }) == std::set{1, 3});
  CHECK(run([&] { return items | flows::fold(9, join_digits); }) == 9313);
  CHECK(run([&] { return items | flows::fold(0, [](int sum, int item) { return slowly(sum + item); }); }) == 7);
  CHECK(run([&] { return emits("5 !unreached") | flows::first(); }) == 5);
  CHECK(run([&] { return flows::empty<int>() | flows::first(); }) == std::nullopt);
}

TEST_CASE("map, filter and on_each take plain functions and coroutines") {
  auto odd = [](int item) { return item % 2 == 1; };
  CHECK(play(emits("1 2 3") | flows::filter(odd) | flows::map([](int item) { return std::to_string(item * 5); }) |
             flows::on_each(note) |
             flows::map([](const std::string& text) { return static_cast<int>(text.size()); })) == "5 1 15 2 end");
  CHECK(play(emits("4 0 6") | flows::filter(slowly) | flows::map(slowly)) == "4@8 6@20 end@20");
}

TEST_CASE("take and drop count afresh for each collector") {
  const flow<int> middle = emits("1 2 3 4 +10 5", "source") | flows::drop(1) | flows::take(3);
  CHECK(play(flows::concat(middle, middle)) == "2 3 4 source-stopped 2 3 4 source-stopped end");
  CHECK(play(emits("!started") | flows::take(0)) == "end");
  CHECK(play(emits("1") | flows::take(5) | flows::drop(0)) == "1 end");
  CHECK(play(emits("1 2") | flows::take(1), 10ms) == "1 end@10");
  CHECK(play(emits("1 2 9 3", "source") | flows::take_while([](int item) { return item < 5; })) ==
        "1 2 source-stopped end");
  CHECK(play(flows::concat(emits("1 2") | flows::take(1), emits("3")) | flows::take(1)) == "1 end");
}

TEST_CASE("scan emits its start and each running total, and drop_repeats each change") {
  CHECK(play(emits("1 2 3") | flows::scan(7, join_digits)) == "7 71 712 7123 end");
  CHECK(play(emits("1 1 2 2 1") | flows::drop_repeats()) == "1 2 1 end");
}

TEST_CASE("chunk emits full groups and then the rest, or a group that has waited") {
  CHECK(play(emits("1 2 3 4 5") | flows::chunk(2) | flows::map(digits)) == "12 34 5 end");
  CHECK(play(emits("1 2 3 !broken") | flows::chunk(2) | flows::map(digits)) == "12 failed:broken");
  CHECK(play(emits("1 2 3 4 +6 5 +6 6 +50 7") | flows::chunk(3, 10ms) | flows::map(digits)) ==
        "123 45@10 6@22 7@62 end@62");
}

TEST_CASE("flat_map, merge_map and switch_map differ in how inner flows overlap") {
  const flow<int> items = emits("1 +3 2 +3 3");
  CHECK(play(items | flows::flat_map(echoes)) == "1 10@10 2@13 20@23 3@26 30@36 end@36");
  CHECK(play(items | flows::merge_map(2, echoes)) == "1 2@3 10@10 3@10 20@13 30@20 end@20");
  CHECK(play(items | flows::switch_map(echoes)) == "1 inner-stopped@3 2@3 inner-stopped@6 3@6 30@16 end@16");
}

TEST_CASE("switch_map waits for the old flow's clean-up, and lets the collector finish its item") {
  auto lingering = [](int item) { return echoes(item) | flows::finally([] { return sleep_for(4ms); }); };
  CHECK(play(emits("1 +3 2") | flows::switch_map(lingering), 5ms) == "1 inner-stopped@3 2@7 20@17 end@22");
}

TEST_CASE("buffer lets the producer run ahead by its capacity, or drops") {
  auto made = flows::on_each([](int item) { note("made" + std::to_string(item)); });
  CHECK(play(emits("1 +1 2 3 4") | made | flows::buffer(1), 10ms) ==
        "made1 1 made2@1 made3@1 2@10 made4@10 3@20 4@30 end@40");
  CHECK(play(emits("1 +1 2 3 4") | flows::conflate(), 10ms) == "1 4@10 end@20");
  CHECK(play(emits("1 +1 2 3 4") | flows::buffer(1, overflow::drop_newest), 10ms) == "1 2@10 end@20");
}

TEST_CASE("a failure behind a buffer comes after the buffered items, and is reported if it is never reached") {
  CHECK(play(emits("1 2 !broken") | flows::buffer(), 10ms) == "1 2@10 failed:broken@20");
  CHECK(play(emits("1 2 !broken") | flows::buffer() | flows::take(1), 10ms) == "1 reported:broken@10 end@10");
}

TEST_CASE("flow_on moves what is upstream of it, and nothing else") {
  auto where = [](const std::string& before) { return before + " " + thread_name().substr(0, 10); };
  const auto seen = run([&] {
    return flows::of(std::string()) | flows::map(where) | flows::flow_on(blocking) | flows::map(where) |
           flows::flow_on(cpu) | flows::map(where) | flows::first();
  });
  CHECK(seen == " heddle-blo heddle-cpu " + thread_name().substr(0, 10));
}

TEST_CASE("a concurrent map keeps to its limit, in order or as results come") {
  const flow<int> items = emits("30 10 15 1");
  CHECK(play(items | flows::map_concurrent(3, slowly)) == "30@30 10@30 15@30 1@31 end@31");
  CHECK(play(items | flows::map_unordered(2, slowly)) == "10@10 15@25 1@26 30@30 end@30");
}

TEST_CASE("a failure in a concurrent map cancels the other calls and the upstream") {
  CHECK(play(emits("5 50 13 +99 1", "source") | flows::map_concurrent(4, slowly)) ==
        "5@5 source-stopped@13 failed:unlucky@13");
}

TEST_CASE("merge emits as items come, and fails or stops as a whole") {
  CHECK(play(flows::merge(emits("1 +10 3"), emits("+5 2 +10 4"))) == "1 2@5 3@10 4@15 end@15");
  CHECK(play(flows::merge(emits("1 +99 3", "left"), emits("+5 !broken")), 20ms) == "1 left-stopped@5 failed:broken@20");
  CHECK(play(flows::merge(std::vector<flow<int>>())) == "end");
}

TEST_CASE("zip ends as soon as either side does, with every pair delivered") {
  CHECK(play(flows::zip(emits("1 +5 2"), emits("3 4 +99 5", "right"), join_digits)) == "13 24@5 right-stopped@5 end@5");
  CHECK(play(flows::zip(emits("1 2 +99 3", "left"), emits("+5 3 4"), join_digits), 10ms) ==
        "13@5 24@15 left-stopped@15 end@25");
  CHECK(play(flows::zip(emits("1 +5 !broken"), emits("3 +99", "right"), join_digits)) ==
        "13 right-stopped@5 failed:broken@5");
}

TEST_CASE("combine emits on each change once both sides have an item") {
  CHECK(play(flows::combine(emits("1 +2 2 +8 3"), emits("+5 7 +10 8"), join_digits)) == "27@5 37@10 38@15 end@15");
  CHECK(play(flows::combine(emits("1"), emits(""), join_digits)) == "end");
}

TEST_CASE("debounce emits after a quiet spell, and the last item at the end") {
  CHECK(play(emits("1 +9 2 +9 3 +11 4 +11 5 +2") | flows::debounce(10ms)) == "3@28 4@39 5@42 end@42");
  CHECK(play(emits("1 +2 !broken") | flows::debounce(10ms)) == "failed:broken@2");
}

TEST_CASE("sample emits the newest item on a grid that does not drift") {
  CHECK(play(emits("1 +4 2 +9 3 +32 4 +8 5 +1") | flows::sample(10ms), 3ms) == "2@10 3@20 4@50 end@54");
}

TEST_CASE("retry collects again after each wait, until its attempts or its filter say no") {
  const backoff policy{.attempts = 3, .initial = 10ms, .jitter = 0};
  CHECK(play(emits("1 !broken") | flows::retry(policy)) == "1 1@10 1@30 failed:broken@30");
  CHECK(play(emits("1 !fatal") | flows::retry(policy, [](const std::exception& error) {
               return std::string(error.what()) != "fatal";
             })) == "1 failed:fatal");
  auto flaky = make_flow([tries = 0]() mutable { return emits(++tries < 2 ? "!broken" : "7"); });
  CHECK(play(flaky | flows::retry(policy)) == "7@10 end@10");
}

TEST_CASE("catch_error ends the flow, adds an item or goes on with another, for its kind of error alone") {
  const flow<int> items = emits("1 !42");
  CHECK(play(items | flows::catch_error([](const std::exception& error) { note(error.what()); })) == "1 42 end");
  CHECK(play(items | flows::catch_error([](const auto& error) { return slowly(std::stoi(error.what())); })) ==
        "1 42@42 end@42");
  CHECK(play(items | flows::catch_error([](const auto& /*error*/) { return emits("2 !again"); })) ==
        "1 2 failed:again");
  CHECK(play(items | flows::catch_error<std::logic_error>([](const auto& /*error*/) { return 0; })) == "1 failed:42");
}

TEST_CASE("bracket releases its resource however the flow ends, and says how") {
  auto over = [](const char* steps) {
    return flows::bracket([steps] { return std::string(steps); }, [](const std::string& held) { return emits(held); },
                          [](std::string& /*held*/, const ending& how) {
                            note(how.completed() ? "completed" : how.failed() ? "failed" : "cancelled");
                          });
  };
  CHECK(play(over("1")) == "1 completed end");
  CHECK(play(over("!broken")) == "failed failed:broken");
  CHECK(play(over("1 2") | flows::take(1)) == "1 cancelled end");
}
