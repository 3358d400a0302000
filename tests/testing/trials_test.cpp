#include <heddle/dispatchers/testing.hpp>
#include <heddle/heddle.hpp>

#include <doctest/doctest.h>

#include <cstdlib>
#include <memory>
#include <set>
#include <stdexcept>
#include <string>

using namespace std::chrono_literals;
using doctest::Contains;
using heddle::scope;
using heddle::task;
namespace testing = heddle::testing;

namespace {

template <class Failure = testing::failure, class F>
Failure failure_of(F run) {
  try {
    run();
  } catch (const Failure& found) {
    return found;
  }
  throw std::logic_error("the fault was not found");
}

class variable_set {
 public:
  variable_set(const char* name, const std::string& value) : name_(name) { setenv(name, value.c_str(), 1); }
  ~variable_set() { unsetenv(name_); }

 private:
  const char* name_;
};

task<> deposit(int& balance) {
  const int before = balance;
  co_await heddle::cancellation_point();
  balance = before + 1;
}

task<> two_deposits() {
  int balance = 0;
  co_await heddle::when_all(deposit(balance), deposit(balance));
  testing::check(balance == 2, "no deposit is lost");
}

task<> write_twice(std::string& order, char name) {
  order += name;
  co_await heddle::cancellation_point();
  order += name;
}

task<std::string> three_writers() {
  std::string order;
  co_await heddle::when_all(write_twice(order, 'a'), write_twice(order, 'b'), write_twice(order, 'c'));
  co_return order;
}

}  // namespace

TEST_CASE("exploration finds a lost update that the loop's own order hides, and its seed replays it") {
  testing::run(two_deposits);
  const testing::failure found = failure_of([] { testing::explore(two_deposits); });
  CHECK(found.what() == Contains("failed: no deposit is lost"));
  CHECK(found.what() == Contains(("HEDDLE_SEED=" + std::to_string(found.seed)).c_str()));
  CHECK_THROWS_WITH(testing::explore({.seed = found.seed}, two_deposits), found.what());
  CHECK_THROWS_AS(testing::run({.seed = found.seed}, two_deposits), testing::failure);

  const variable_set replay("HEDDLE_SEED", std::to_string(found.seed));
  CHECK_THROWS_WITH(testing::explore({.runs = 1}, two_deposits), found.what());
}

TEST_CASE("exploration reaches all ninety orders of three children of when_all") {
  std::set<std::string> orders;
  for (std::uint64_t seed = 1; seed < 5000 && orders.size() < 90; ++seed) {
    orders.insert(testing::run({.seed = seed}, three_writers));
  }
  CHECK(orders.size() == 90);
}

TEST_CASE("a seed gives the same order every time") {
  for (std::uint64_t seed = 0; seed < 30; ++seed) {
    CHECK(testing::run({.seed = seed}, three_writers) == testing::run({.seed = seed}, three_writers));
  }
}

TEST_CASE("on a pool, children start in any order") {
  std::set<std::string> orders;
  testing::explore([&]() -> task<> {
    std::string order;
    co_await heddle::with_scope([&](scope& s) {
      for (const char name : {'a', 'b', 'c'}) s.launch(heddle::cpu, [&order, name] { order += name; });
    });
    orders.insert(order);
  });
  CHECK(orders.size() == 6);
}

TEST_CASE("only with slow steps can a timeout overtake work that is ready") {
  auto hurried = [] { return heddle::with_timeout(1s, three_writers); };
  testing::explore(hurried);
  const testing::failure found = failure_of([&] { testing::explore({.each = {.slow_steps = true}}, hurried); });
  CHECK_THROWS_AS(std::rethrow_exception(found.cause), heddle::timeout_error);
}

TEST_CASE("a failure that a framework only records ends the exploration at its seed") {
  bool recorded = false;
  auto test = [&](testing::simulation& sim) { recorded = sim.seed() == 3; };
  CHECK(failure_of([&] { testing::explore({.has_failed = [&] { return recorded; }}, test); }).seed == 3);
}

TEST_CASE("the environment sets the number of runs, and nonsense in it is refused") {
  int runs = 0;
  {
    const variable_set more("HEDDLE_RUNS", "7");
    testing::explore([&] { ++runs; });
  }
  CHECK(runs == 7);
  const variable_set nonsense("HEDDLE_SEED", "12x");
  CHECK_THROWS_WITH_AS(testing::explore([] {}), Contains("HEDDLE_SEED"), std::invalid_argument);
}

TEST_CASE("injection finds a slot that cancellation leaks, and passes once it is given back") {
  auto test = [](bool careful) {
    return [careful](testing::simulation& sim) {
      int slots_in_use = 0;
      auto query = [] { return heddle::sleep_for(1s); };
      sim.run([&]() -> task<> {
        co_await heddle::sleep_for(1s);
        ++slots_in_use;
        if (careful) co_return co_await heddle::finally(query, [&] { --slots_in_use; });
        co_await query();
        --slots_in_use;
      });
      testing::check(slots_in_use == 0, "the slot is given back");
    };
  };
  CHECK(testing::inject_cancellation(test(true)) == 2);

  const testing::failure found = failure_of([&] { testing::inject_cancellation(test(false)); });
  CHECK(found.what() == Contains("failed: the slot is given back"));
  CHECK(found.what() == Contains("cancelled at suspension point 1, just after the operation completed"));
  CHECK_THROWS_WITH(testing::inject_cancellation({.cancel_at = found.cancel_at}, test(false)), found.what());
  const variable_set replay("HEDDLE_CANCEL_AT", "1");
  testing::inject_cancellation(test(false));
}

TEST_CASE("injection cancels before an operation, while it waits, and after it has completed") {
  std::multiset<std::string> seen;
  testing::inject_cancellation({.target = testing::cancel_target::whole_test}, [&](testing::simulation& sim) {
    std::string story;
    sim.run([&]() -> task<> {
      co_await heddle::from_callback<void>([&](heddle::continuation<void> done) {
        story += "started";
        const heddle::job timer = sim.launch([done]() -> task<> {
          done.resume();
          co_return;
        });
        return [timer] { timer.cancel(); };
      });
      story += heddle::is_cancelled() ? ", delivered though cancelled" : ", delivered";
    });
    seen.insert(story);
  });
  CHECK(seen == std::multiset<std::string>{"started, delivered", "", "started", "started, delivered though cancelled"});
}

TEST_CASE("injection also cancels one job alone, and its siblings go on") {
  std::set<std::string> survivors;
  testing::inject_cancellation({.target = testing::cancel_target::one_job}, [&](testing::simulation& sim) {
    std::string ended;
    sim.run([&] {
      return heddle::with_scope([&](scope& s) {
        for (const char name : {'a', 'b'}) {
          s.launch([&ended, name]() -> task<> {
            co_await heddle::sleep_for(1s);
            ended += name;
          });
        }
      });
    });
    survivors.insert(ended);
  });
  CHECK(survivors == std::set<std::string>{"a", "b", "ab"});
}

TEST_CASE("jobs that wait for ever for a cancelled one fail the test only if it says so") {
  auto test = [] {
    return heddle::with_scope([](scope& s) {
      const heddle::job ticker = s.launch([]() -> task<> {
        for (;;) co_await heddle::sleep_for(1s);
      });
      s.launch([ticker]() -> task<> {
        co_await heddle::sleep_for(1500ms);
        ticker.cancel();
      });
    });
  };
  testing::inject_cancellation({.each = {.max_steps = 500}}, test);
  CHECK_THROWS_AS(testing::inject_cancellation({.others_must_finish = true, .each = {.max_steps = 500}}, test),
                  testing::deadlock);
}

TEST_CASE("injection finds a background job that cancellation leaves running") {
  auto test = []() -> task<> {
    auto background = std::make_shared<heddle::owned_scope>();
    background->launch([background] { return heddle::sleep_for(1h); });
    co_await heddle::sleep_for(1s);
    co_await background->close();
  };
  CHECK_THROWS_WITH_AS(testing::inject_cancellation(test), Contains("left jobs behind"), testing::failure);
}

TEST_CASE("awaiting the result of the job that was cancelled is no failure") {
  CHECK(testing::inject_cancellation({.runs = 5}, [] {
          return heddle::with_scope([](scope& s) -> task<std::string> { co_return co_await s.async(three_writers); });
        }) == 20);
}

TEST_CASE("exploration finds a lock-order deadlock, names both jobs, and frees the locks") {
  heddle::mutex first;
  heddle::mutex second;
  auto lock_both = [](heddle::mutex* outer, heddle::mutex* inner) -> task<> {
    const auto one = co_await outer->lock();
    const auto two = co_await inner->lock();
  };
  auto test = [&] {
    return heddle::with_scope([&](scope& s) {
      s.launch(heddle::named("forward"), lock_both, &first, &second);
      s.launch(heddle::named("backward"), lock_both, &second, &first);
    });
  };
  testing::run(test);
  const auto found = failure_of<testing::deadlock>([&] { testing::explore({.each = {.patience = 0s}}, test); });
  CHECK(found.what() == Contains("forward: suspended, waits for a mutex"));
  CHECK(found.what() == Contains("backward: suspended, waits for a mutex"));
  CHECK(first.try_lock());
  CHECK(second.try_lock());
}

TEST_CASE("injection finds an item that cancellation loses between two channels") {
  auto test = [](testing::simulation& sim) {
    heddle::channel<int> inbox(1);
    heddle::channel<int> outbox(1);
    testing::check(inbox.try_send(7));
    sim.run([&]() -> task<> {
      const std::optional<int> item = co_await inbox.receive();
      co_await outbox.send(*item);
    });
    testing::check(inbox.size() + outbox.size() == 1, "the item is in one of the channels");
  };
  CHECK_THROWS_WITH_AS(testing::inject_cancellation(test), Contains("the item is in one"), testing::failure);
}

TEST_CASE("jobs on a limited view of a simulated pool are explored and cancelled") {
  auto test = []() -> task<> {
    heddle::limited database(heddle::blocking, 1);
    co_await heddle::with_context(database, two_deposits);
  };
  CHECK_THROWS_WITH(testing::explore(test), Contains("no deposit is lost"));
  CHECK(testing::inject_cancellation([]() -> task<> {
          heddle::limited database(heddle::blocking, 1);
          co_await heddle::with_context(database, three_writers);
        }) == 3);
}

TEST_CASE("a seed replays the choices of select") {
  auto choices = []() -> task<std::string> {
    heddle::channel<int> left(heddle::unlimited);
    heddle::channel<int> right(heddle::unlimited);
    std::string taken;
    while (taken.size() < 40) {
      co_await heddle::when_all(left.send(0), right.send(0));
      taken += "lr"[(co_await heddle::select(left.receive(), right.receive())).index()];
    }
    co_return taken;
  };
  CHECK(testing::run({.seed = 1}, choices) == testing::run({.seed = 1}, choices));
  CHECK(testing::run({.seed = 1}, choices) != testing::run({.seed = 2}, choices));
}
