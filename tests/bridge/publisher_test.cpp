// The numbers in brackets are those of the Reactive Streams specification's rules.

#include <heddle/bridge/publisher.hpp>
#include <heddle/dispatchers/runtime.hpp>
#include <heddle/flow/collectors.hpp>
#include <heddle/owned_scope.hpp>
#include <heddle/sync/event.hpp>
#include <heddle/time.hpp>
#include <heddle/with_context.hpp>

#include "script.hpp"

#include <doctest/doctest.h>

#include <atomic>
#include <functional>
#include <memory>
#include <string>
#include <thread>

using namespace heddle;
using namespace std::chrono_literals;
using script::emits;
using script::mentions;
using script::note;
using std::shared_ptr;

namespace {

constexpr context_key<int> tenant{"tenant"};

/// Notes each signal, and then does what the test says.
struct recorder : subscriber<int> {
  void on_subscribe(shared_ptr<subscription> given) override {
    note("subscribed");
    link = std::move(given);
    if (at_start) at_start(*link);
  }
  void on_next(int item) override {
    note(std::to_string(item));
    if (at_item) at_item(*link);
  }
  void on_error(std::exception_ptr error) override { note("error:" + describe(error)); }
  void on_complete() override { note("complete"); }
  [[nodiscard]] context subscriber_context() const override { return tenant(7); }

  shared_ptr<subscription> link;
  std::function<void(subscription&)> at_start;
  std::function<void(subscription&)> at_item;
};

using action = std::function<void(subscription&)>;

action requests(std::int64_t count) {
  return [count](subscription& link) { link.request(count); };
}

void cancels(subscription& link) { link.cancel(); }

/// Subscribes to `items`, and takes one of `later` every 10 ms. Whatever is left running is then cancelled.
std::string publish(const flow<int>& items, action at_start, action at_item = {},
                    const std::vector<action>& later = {}) {
  const auto to = std::make_shared<recorder>();
  to->at_start = std::move(at_start);
  to->at_item = std::move(at_item);
  std::string notes = script::run([&] {
    return with_scope([&](scope& s) -> task<> {
      to_publisher(s, items)->subscribe(to);
      for (const action& step : later) {
        co_await sleep_for(10ms);
        step(*to->link);
      }
      co_await sleep_for(10ms);
      s.cancel_children();
    });
  });
  // [3.13], and [3.6] and [3.7] with the job, its scope and its runtime gone.
  CHECK(to.use_count() == 1);
  to->link->request(1);
  to->link->cancel();
  return notes;
}

/// A publisher whose every signal the test sends itself. It notes the calls on its subscription.
struct puppet : publisher<int> {
  struct noting : subscription {
    explicit noting(std::string called) : name(std::move(called)) {}
    void request(std::int64_t count) noexcept override { note(name + "request" + std::to_string(count)); }
    void cancel() noexcept override { note(name + "cancel"); }
    std::string name;
  };

  void subscribe(shared_ptr<subscriber<int>> given) override { to = std::move(given); }
  void start(const char* name = "") const { to->on_subscribe(std::make_shared<noting>(name)); }

  shared_ptr<subscriber<int>> to;
};

/// Collects at most `count` items of a puppet, and takes one of `steps` each millisecond. Then it cancels.
std::string pull(int count, const std::vector<std::function<void(puppet&, const job&)>>& steps) {
  const auto from = std::make_shared<puppet>();
  return script::run([&] {
    return with_scope([&](scope& s) -> task<> {
      const job collector = s.launch(script::watch, to_flow(from, 4) | flows::take(count), 0ms);
      for (const auto& step : steps) {
        co_await sleep_for(1ms);
        step(*from, collector);
      }
      co_await sleep_for(1ms);
      collector.cancel();
    });
  });
}

void starts(puppet& from, const job& /*collector*/) { from.start(); }

auto sends(int count) {
  return [count](puppet& from, const job& /*collector*/) {
    for (int i = 1; i <= count; ++i) from.to->on_next(i);
  };
}

flow<int> counting(int count) {
  for (int i = 0; i < count; ++i) co_yield i;
}

}  // namespace

TEST_CASE("a publisher sends no more than was requested, and requests add up [1.1, 2.1, 3.8]") {
  auto twice = [](subscription& link) {
    link.request(1);
    link.request(2);
  };
  CHECK(publish(emits("1 2 3 4 5"), {}, {}, {requests(1), twice, requests(1)}) ==
        "subscribed 1@10 2@20 3@20 4@20 5@30 complete@30");
}

TEST_CASE("a publisher ends with one terminal signal, whatever the demand [1.2, 1.4, 1.5, 1.6, 1.7]") {
  CHECK(publish(emits("1"), requests(9), {}, {requests(1), requests(-1), cancels}) == "subscribed 1 complete");
  CHECK(publish(emits("1 !broken"), requests(1), {}, {requests(1)}) == "subscribed 1 error:broken");
  CHECK(publish(emits(""), {}) == "subscribed complete");
}

TEST_CASE("cancelling a subscription cancels its job and ends its signals [1.8, 3.5, 3.6, 3.7, 3.12]") {
  CHECK(publish(emits("1 +99 2", "job"), requests(9), {}, {cancels, cancels, requests(1), requests(0)}) ==
        "subscribed 1 job-stopped@10");
  CHECK(publish(emits("1 2", "job"), requests(9), cancels) == "subscribed 1 job-stopped");
  CHECK(publish(emits("!started"), cancels) == "subscribed");
}

TEST_CASE("a subscriber hears of a job that was cancelled, never started or was refused [1.4, 1.9]") {
  const std::string cancelled = std::string("error:") + cancelled_error().what();
  CHECK(publish(emits("1"), {}) == "subscribed " + cancelled + "@10");
  const std::string notes = script::run([]() -> task<> {
    owned_scope owner;
    const auto items = to_publisher(owner, emits("!started"));
    CHECK_THROWS_AS(items->subscribe(nullptr), std::invalid_argument);
    items->subscribe(std::make_shared<recorder>());
    co_await owner.close();
    items->subscribe(std::make_shared<recorder>());
  });
  CHECK(notes.starts_with("subscribed " + cancelled + " subscribed error:heddle: this scope is closed"));
}

TEST_CASE("each subscriber gets a collection of its own, or an error if the flow runs once [1.10, 1.11]") {
  auto twice = [](flow<int> items) {
    return script::run([&] {
      return with_scope([&](scope& s) {
        const auto shared = to_publisher(s, items);
        for (int i = 0; i < 2; ++i) {
          const auto to = std::make_shared<recorder>();
          to->at_start = requests(2);
          shared->subscribe(to);
        }
      });
    });
  };
  CHECK(twice(emits("1 2")) == "subscribed subscribed 1 2 complete 1 2 complete");
  CHECK(mentions(twice(counting(1)), "0 complete error:heddle: this flow was already collected"));
}

TEST_CASE("a subscriber that throws is cancelled, and its exception goes to the error handler [2.13]") {
  auto throws = [](subscription& /*link*/) { throw std::runtime_error("careless"); };
  CHECK(publish(emits("1 2", "job"), requests(9), throws) == "subscribed 1 reported:careless job-stopped");
  CHECK(publish(emits("1"), throws) == "subscribed reported:careless");
}

TEST_CASE("a request from inside a signal is honoured without recursion [3.2, 3.3]") {
  int depth = 0;
  auto next = [&](subscription& link) {
    CHECK(++depth == 1);
    link.request(1);
    --depth;
  };
  CHECK(publish(emits("1 2 3"), next, next) == "subscribed 1 2 3 complete");
}

TEST_CASE("a request for zero or less ends the subscription with an error [3.9]") {
  const std::string error = "error:heddle: a request for zero or fewer items is illegal: request 1 or more";
  CHECK(publish(emits("1"), requests(0)) == "subscribed " + error);
  CHECK(publish(emits("1 2", "job"), requests(1), {}, {requests(-1)}) ==
        "subscribed 1 job-stopped@10 " + error + "@10");
}

TEST_CASE("demand beyond the largest count does not wrap around [3.17]") {
  CHECK(publish(emits("1 2 3"), requests(subscription::unbounded - 1), requests(subscription::unbounded - 1)) ==
        "subscribed 1 2 3 complete");
}

TEST_CASE("signals are serial and within the demand while other threads request and cancel [1.1, 1.3, 3.5]") {
  struct checker : subscriber<int> {
    void on_subscribe(shared_ptr<subscription> given) override { link = std::move(given); }
    void on_next(int item) override { faults += static_cast<int>(item != received++ || received > asked); }
    void on_error(std::exception_ptr /*error*/) override { ++faults; }
    void on_complete() override { faults += static_cast<int>(received != 400); }
    shared_ptr<subscription> link;
    std::atomic<int> asked = 0;
    int received = 0;  // Plain, so that ThreadSanitizer sees signals that overlap.
    int faults = 0;
  };
  runtime threads({.cpu_threads = 2});
  for (int round = 0; round < 40; ++round) {
    const auto to = std::make_shared<checker>();
    auto ask = [&] {
      for (int i = 0; i < 200; ++i) {
        ++to->asked;
        to->link->request(1);
        if (round % 2 == 1 && i == round * 4) to->link->cancel();
      }
    };
    threads.run([&] {
      return with_scope([&](scope& s) {
        to_publisher(s, counting(400), cpu)->subscribe(to);
        const std::jthread other(ask);
        ask();
      });
    });
    CHECK(to->faults == 0);
    CHECK((round % 2 == 1 || to->received == 400));
  }
}

TEST_CASE("a task is published as its result, and context crosses in both directions") {
  CHECK(script::run([] {
          return with_scope([](scope& s) -> task<> {
            const auto whose = to_publisher(s, []() -> task<int> { co_return *tenant.get(); });
            const auto to = std::make_shared<recorder>();
            to->at_start = requests(1);
            whose->subscribe(to);
            co_await with_context(tenant(8), [&] { return script::watch(to_flow(whose)); });
            co_await script::watch(to_flow(to_publisher(s, [] { return *tenant.get(); }, tenant(9))));
            note(std::to_string(co_await (to_flow(to_publisher(s, [] {})) | flows::count())));
          });
        }) == "subscribed 7 complete 8 end 9 end 0");
}

TEST_CASE("a flow requests what its buffer holds, asks again as it drains, and cancels when it stops [2.1, 2.6]") {
  CHECK(pull(5, {starts, sends(4), sends(2)}) == "request4@1 1@2 2@2 request3@2 3@2 4@2 1@3 cancel@3 end@3");
  CHECK(pull(5, {starts}) == "request4@1 cancel@2");
}

TEST_CASE("a flow makes no call after a terminal signal, which may come unasked [2.3, 2.4, 2.9, 2.10]") {
  CHECK(pull(9, {starts, [](puppet& from, const job& collector) {
                   sends(4)(from, collector);
                   from.to->on_complete();
                 }}) == "request4@1 1@2 2@2 3@2 4@2 end@2");
  CHECK(pull(9, {[](puppet& from, const job& /*collector*/) {
               from.start();
               from.to->on_error(std::make_exception_ptr(std::runtime_error("broken")));
             }}) == "failed:broken@1");
}

TEST_CASE("a flow cancels a second or late subscription, and ignores late items [2.5, 2.6, 2.8]") {
  auto stops = [](puppet& /*from*/, const job& collector) { collector.cancel(); };
  CHECK(pull(1, {starts, [](puppet& from, const job& /*collector*/) { from.start("second-"); }, stops, sends(2)}) ==
        "request4@1 second-cancel@2 cancel@3");
  CHECK(pull(1, {stops, starts}) == "cancel@2");
}

TEST_CASE("a publisher that ignores demand fails the flow, and is cancelled") {
  CHECK(mentions(pull(99, {starts, sends(9)}), "cancel@2 failed:heddle: a publisher sent more items"));
}

TEST_CASE("a flow that goes out through a publisher on another thread comes back whole") {
  const int sum = run([] {
    return with_scope(
        [](scope& s) { return to_flow(to_publisher(s, counting(5000), cpu), 8) | flows::fold(0, std::plus()); });
  });
  CHECK(sum == 5000 * 4999 / 2);
}
