// Every operator under many schedules, with cancellation at every suspension point, and on real threads.

#include <heddle/bridge/publisher.hpp>
#include <heddle/dispatchers/testing.hpp>
#include <heddle/flow/flows.hpp>
#include <heddle/heddle.hpp>

#include <doctest/doctest.h>

#include <algorithm>
#include <atomic>
#include <functional>
#include <numeric>
#include <string>
#include <vector>

using namespace heddle;
using namespace std::chrono_literals;
using testing::check;

namespace {

/// Producers that have started and have yet to finish their clean-up.
std::atomic<int> open_producers = 0;

/// The numbers from `first` up to `end`, from a producer whose clean-up has to wait.
flow<int> span_of(int first, int end) {
  auto count = [first, end](int /*resource*/) -> flow<int> {
    for (int i = first; i < end; ++i) co_yield i;
  };
  return flows::bracket([] { return ++open_producers; }, count,
                        [](int /*resource*/) -> task<> {
                          co_await yield();
                          --open_producers;
                        });
}

flow<int> only(int item) { return span_of(item, item + 1); }

task<int> later(int item) {
  co_await yield();
  co_return item;
}

flow<int> then_fail(flow<int> items) {
  co_yield items;
  throw std::runtime_error("planned");
}

flow<int> from_children(int count) {
  auto& emit = co_await current_emitter;
  auto low = [&] { return emit.all(span_of(0, count / 2)); };
  auto high = [&] { return with_timeout(duration::max(), [&] { return emit.all(span_of(count / 2, count)); }); };
  co_await when_all(with_context(cpu, low), with_context(blocking, high));
}

/// Emits `items` while `feeder` runs on the CPU pool, and gives up if that does.
flow<int> beside(std::function<task<>()> feeder, flow<int> items) {
  auto& emit = co_await current_emitter;
  co_await when_all(with_context(cpu, std::ref(feeder)), emit.all(std::move(items)));
}

flow<int> through_channel(int count) {
  channel<int> link(1);
  auto send = [&]() -> task<> {
    co_await (span_of(0, count) | flows::send_to(link));
    link.close();
  };
  co_yield beside(send, flows::from(link));
}

flow<int> through_shared(int count) {
  shared_flow<int> hot({.buffer = 1});
  auto send = [&]() -> task<> {
    co_await hot.wait_for_collectors(2);
    for (int i = 0; i < count; ++i) co_await hot.emit(i);
    hot.close();
  };
  co_yield beside(send, flows::zip(hot.as_flow(), hot.as_flow(), [](int a, int b) { return a == b ? a : -1; }));
}

flow<int> through_state(int count) {
  state_flow<int> level(0);
  auto raise = [&] { return span_of(1, count).collect([&](int item) { level.set(item); }); };
  co_yield beside(raise, level.as_flow() | flows::take_while([count](int item) { return item != count - 1; }));
  co_yield level.value();
}

flow<int> through_callback(int count) {
  return callback_flow<int>(
      [count](const flow_feed<int>& feed) {
        ++open_producers;
        for (int i = 0; i < count; ++i) feed.push(i);
        feed.close();
        return []() -> task<> {
          co_await yield();
          --open_producers;
        };
      },
      {.capacity = count});
}

flow<int> through_publisher(int count) {
  return flows::bracket([] { return std::make_unique<owned_scope>(cpu); },
                        [count](auto& owner) { return to_flow(to_publisher(*owner, span_of(0, count)), 2); },
                        [](auto& owner) { return owner->close(); });
}

/// What a subject may do to the numbers below its count.
enum class promise { all_in_order, all_in_any_order, some_in_order_with_last, some_in_order };

struct subject {
  const char* name;
  promise keeps;
  std::function<flow<int>(int count)> make;
};

std::vector<subject> subjects() {
  using enum promise;
  const auto all = [](int count) { return span_of(0, count); };
  const auto far = [](int first, int end) { return span_of(first, end) | flows::flow_on(cpu, 1); };
  const auto second = [](int /*a*/, int b) { return b; };
  const auto ungroup = flows::flat_map([](std::vector<int> group) { return flows::from(std::move(group)); });
  return {
      {"map", all_in_order, [=](int n) { return all(n) | flows::map(later); }},
      {"filter", all_in_order, [=](int n) { return span_of(-1, n) | flows::filter([](int i) { return i >= 0; }); }},
      {"take", all_in_order, [=](int n) { return far(0, n + 9) | flows::take(n); }},
      {"drop", all_in_order, [=](int n) { return span_of(-2, n) | flows::drop(2); }},
      {"scan", all_in_order, [=](int n) { return span_of(1, n) | flows::scan(0, second); }},
      {"chunk", all_in_order, [=](int n) { return all(n) | flows::chunk(3) | ungroup; }},
      {"timed chunk", all_in_order, [=](int n) { return far(0, n) | flows::chunk(3, 1ms) | ungroup; }},
      {"concat", all_in_order, [=](int n) { return flows::concat(only(0), span_of(1, n)); }},
      {"buffer", all_in_order, [=](int n) { return all(n) | flows::buffer(2); }},
      {"conflate", some_in_order_with_last, [=](int n) { return far(0, n) | flows::conflate(); }},
      {"flow_on", all_in_order, [=](int n) { return far(0, n) | flows::flow_on(blocking, 0); }},
      {"merge", all_in_any_order, [=](int n) { return flows::merge(far(0, n / 2), span_of(n / 2, n)); }},
      {"zip", all_in_order, [=](int n) { return flows::zip(far(0, n + 1), all(n), second); }},
      {"combine", some_in_order_with_last, [=](int n) { return flows::combine(only(0), far(0, n), second); }},
      {"map_concurrent", all_in_order, [=](int n) { return all(n) | flows::map_concurrent(3, cpu, later); }},
      {"map_unordered", all_in_any_order, [=](int n) { return all(n) | flows::map_unordered(3, cpu, later); }},
      {"merge_map", all_in_any_order, [=](int n) { return far(0, n) | flows::merge_map(2, only); }},
      {"switch_map", some_in_order_with_last, [=](int n) { return far(0, n) | flows::switch_map(only); }},
      {"debounce", some_in_order_with_last, [=](int n) { return far(0, n) | flows::debounce(1ms); }},
      {"sample", some_in_order, [=](int n) { return far(0, n) | flows::sample(1ms); }},
      {"retry", all_in_order,
       [=](int n) {
         return make_flow([=, tries = 0]() mutable { return ++tries == 1 ? then_fail(only(0)) : span_of(1, n); }) |
                flows::retry({.initial = 1ms});
       }},
      {"catch_error", all_in_order,
       [=](int n) { return then_fail(far(0, 2)) | flows::catch_error([=](const auto&) { return span_of(2, n); }); }},
      {"emitter", all_in_any_order, from_children},
      {"channel", all_in_order, through_channel},
      {"shared_flow", all_in_order, through_shared},
      {"state_flow", some_in_order_with_last, through_state},
      {"callback_flow", all_in_order, through_callback},
      {"publisher", all_in_order, through_publisher},
  };
}

void check_items(std::vector<int> seen, promise keeps, int count, bool whole) {
  if (keeps == promise::all_in_any_order) std::sort(seen.begin(), seen.end());
  check(std::adjacent_find(seen.begin(), seen.end(), std::greater_equal()) == seen.end(), "in order, and none twice");
  check(seen.empty() || (seen.front() >= 0 && seen.back() < count), "none made up");
  if (keeps == promise::all_in_order) check(seen.empty() || seen.back() + 1 == std::ssize(seen), "no gap");
  if (!whole || keeps == promise::some_in_order) return;
  check(!seen.empty() && seen.back() == count - 1, "the last item came");
  check(keeps == promise::some_in_order_with_last || std::ssize(seen) == count, "every item came");
}

enum class collector { takes_all, stops, throws };

/// Collects a subject, and checks what holds however that ends, cancellation included.
task<> collect_checked(const subject& tested, int count, collector manner) {
  std::vector<int> seen;
  bool whole = false;
  std::atomic<bool> busy = false;
  const dispatcher* home = current_dispatcher();
  auto take = [&](int item) -> task<> {
    check(!busy.exchange(true), "one item at a time");
    check(current_dispatcher() == home, "collected on the collector's dispatcher");
    seen.push_back(item);
    if (manner == collector::throws) throw std::domain_error("the collector's");
    co_await yield();
    busy = false;
  };
  auto collect = [&]() -> task<> {
    const flow<int> items = tested.make(count);
    try {
      co_await (manner == collector::stops ? items | flows::take(2) : items).collect(take);
      check(manner != collector::throws || seen.empty(), "the collector's failure is thrown");
      whole = manner == collector::takes_all;
    } catch (const std::domain_error&) {
      check(seen.size() == 1, "nothing comes after the collector fails");
    }
  };
  co_await finally(collect, [&] {
    check(open_producers == 0, "every producer has cleaned up");
    check_items(seen, tested.keeps, count, whole);
  });
}

/// A planned failure that was on its way when the collector left is reported.
void expect_planned(const unhandled_failure& lost) { CHECK(describe(lost.error) == "planned"); }

/// One that was thrown as the flow was being cancelled is thrown on.
task<> collect_disturbed(const subject& tested, int count, collector manner) {
  try {
    co_await collect_checked(tested, count, manner);
  } catch (const std::runtime_error& error) {
    if (std::string(error.what()) != "planned") throw;
  }
}

}  // namespace

TEST_CASE("every operator keeps its promise under any schedule, whether its collector finishes, stops or fails") {
  for (const subject& tested : subjects()) {
    INFO(std::string(tested.name));
    for (const bool slow : {false, true}) {
      const testing::explore_options given{.runs = 20, .each = {.slow_steps = slow, .on_error = expect_planned}};
      testing::explore(given, [&] { return collect_checked(tested, 5, collector::takes_all); });
      testing::explore(given, [&] { return collect_disturbed(tested, 5, collector::stops); });
      testing::explore(given, [&] { return collect_disturbed(tested, 5, collector::throws); });
    }
  }
}

TEST_CASE("cancelling any operator, or any one of its jobs, at any point leaves nothing running and no gap") {
  for (const subject& tested : subjects()) {
    INFO(std::string(tested.name));
    const std::size_t points =
        testing::inject_cancellation({.others_must_finish = true, .each = {.on_error = expect_planned}},
                                     [&] { return collect_disturbed(tested, 3, collector::takes_all); });
    CHECK(points >= 6);
  }
}

TEST_CASE("a flow over a channel loses no item to cancellation") {
  testing::inject_cancellation({.runs = 5}, [](testing::simulation& sim) {
    channel<int> queue(1);
    int sent = 0;
    int collected = 0;
    auto send = [&]() -> task<> {
      for (; sent < 3; ++sent) co_await queue.send(sent);
      queue.close();
    };
    sim.run([&]() -> task<> { co_await when_all(send, flows::from(queue).collect([&](int) { ++collected; })); });
    check(collected + static_cast<int>(queue.size()) == sent, "each item was collected or is in the channel");
  });
}

TEST_CASE("every operator counts right on real threads, and stops cleanly when cancelled from another") {
  runtime threads({.on_error = expect_planned, .cpu_threads = 2, .stall_warning = duration::max()});
  for (const subject& tested : subjects()) {
    INFO(std::string(tested.name));
    threads.run([&] { return with_context(cpu, [&] { return collect_checked(tested, 1000, collector::takes_all); }); });
    for (int round = 0; round < 10; ++round) {
      threads.run([&] {
        return with_scope([&](scope& s) -> task<> {
          const job racing = s.launch(cpu, collect_disturbed, std::cref(tested), 1000, collector::takes_all);
          for (int hop = 0; hop < round; ++hop) co_await with_context(blocking, [] {});
          racing.cancel();
        });
      });
    }
  }
}
