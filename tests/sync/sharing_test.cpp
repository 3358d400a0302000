#include "trials.hpp"

#include <heddle/sync/loop_local.hpp>
#include <heddle/sync/mutex.hpp>
#include <heddle/sync/resource_pool.hpp>
#include <heddle/sync/shared_result.hpp>
#include <heddle/time.hpp>
#include <heddle/with_context.hpp>

#include <doctest/doctest.h>

#include <map>
#include <string>

using namespace heddle;
using namespace std::chrono_literals;
using testing::check;
using testing::simulation;

namespace {

/// Merges concurrent loads of one key, and tries a failed one again at the next request.
class page_cache {
 public:
  page_cache(scope& loads, std::function<task<std::string>(int)> load) : loads_(loads), load_(std::move(load)) {}

  task<std::string> get(int id) {
    auto guard = co_await lock_.lock();
    auto found = pages_.find(id);
    if (found == pages_.end() || found->second.failed()) {
      found = pages_.insert_or_assign(id, shared_result(loads_, [this, id] { return load_(id); })).first;
    }
    const shared_result<std::string> page = found->second;
    guard.unlock();
    co_return co_await page;
  }

 private:
  scope& loads_;
  std::function<task<std::string>(int)> load_;
  mutex lock_;
  std::map<int, shared_result<std::string>> pages_;
};

/// Makes numbered connections, each in a second, and knows how many exist.
struct database {
  task<std::shared_ptr<int>> connect() {
    co_await sleep_for(1s);
    if (std::exchange(down, false)) throw std::domain_error("refused");
    ++open;
    co_return std::shared_ptr<int>(new int(++made), [this](const int* closed) {
      --open;
      delete closed;
    });
  }

  int made = 0;
  int open = 0;
  bool down = false;
};

using connections = resource_pool<std::shared_ptr<int>>;

}  // namespace

TEST_CASE("a cache merges concurrent loads, and the load outlives the request that began it") {
  int loads = 0;
  auto load = [&](int id) -> task<std::string> {
    co_await sleep_for(10s);
    if (++loads == 2) throw std::domain_error("down");
    co_return "page " + std::to_string(id);
  };
  testing::run([&] {
    return with_scope([&](scope& s) -> task<> {
      auto& cache = s.make<page_cache>(s, load);
      auto impatient = trials::throws<timeout_error>(with_timeout(1s, [&] { return cache.get(1); }));
      CHECK(co_await when_all(std::move(impatient), cache.get(1), cache.get(1)) ==
            std::tuple(true, "page 1", "page 1"));
      CHECK(co_await cache.get(1) == "page 1");
      CHECK((loads == 1 && testing::elapsed() == 10s));

      CHECK(co_await when_all(trials::throws<std::domain_error>(cache.get(2)),
                              trials::throws<std::domain_error>(cache.get(2))) == std::tuple(true, true));
      CHECK(co_await cache.get(2) == "page 2");
      CHECK(loads == 3);
    });
  });
}

TEST_CASE("only the first setting of a shared result counts") {
  const shared_result<int> answer;
  CHECK_FALSE(answer.ready());
  CHECK_THROWS_AS(answer.fail(nullptr), std::invalid_argument);
  CHECK(answer.set(1));
  CHECK_FALSE(answer.set(2));
  CHECK_FALSE(answer.fail(std::make_exception_ptr(std::domain_error("late"))));
  CHECK((answer.ready() && !answer.failed()));
  CHECK(testing::run([&] { return answer; }) == 1);
}

TEST_CASE("waiters get an error when the producer is cancelled, whether or not it had started") {
  for (const bool started : {false, true}) {
    testing::run([&] {
      return with_scope([&](scope& s) -> task<> {
        const shared_result nap(s, [] { return sleep_for(1h); });
        if (started) co_await testing::until_idle();
        s.cancel_children();
        CHECK(co_await trials::throws<cancelled_error>(nap));
      });
    });
  }
}

TEST_CASE("a shared failure that nobody awaits goes to the error handler") {
  int reported = 0;
  testing::run({.on_error = [&](const unhandled_failure&) { ++reported; }}, [] {
    return with_scope([](scope& s) { shared_result(s, [] { throw std::domain_error("unseen"); }); });
  });
  CHECK(reported == 1);
}

TEST_CASE("under any order and any cancellation, one waiter's fate is not another's") {
  const auto test = [](simulation& sim) {
    const shared_result<std::string> greeting;
    int greeted = 0;
    std::vector<job> waiters;
    for (const role where : {loop, cpu, loop}) {
      waiters.push_back(sim.launch(where, [&]() -> task<> { greeted += co_await greeting == "hello" ? 1 : 0; }));
    }
    sim.run_until_idle();
    greeting.set("hello");
    sim.run_until_idle();
    check(greeted == 3 - std::ranges::count(waiters, job_state::cancelled, &job::state));
    check(greeted == 3 || sim.injected());
  };
  trials::try_everything(test);
}

TEST_CASE("a pool makes resources on demand, up to its size, and reuses them") {
  database server;
  connections pool(2, [&] { return server.connect(); });
  auto query = [&]() -> task<int> {
    const auto connection = co_await pool.acquire();
    co_await sleep_for(10s);
    co_return **connection;
  };
  simulation sim;
  CHECK(sim.run([&] { return when_all(query, query, query); }) == std::tuple(1, 2, 2));
  CHECK(sim.elapsed() == 21s);
  CHECK((pool.idle() == 2 && pool.in_use() == 0 && server.made == 2));
}

TEST_CASE("a pool replaces a resource that is discarded, unusable or never made") {
  database server;
  connections pool(1, [&] { return server.connect(); }, [](auto& connection) { return *connection > 0; });
  testing::run([&]() -> task<> {
    auto connection = co_await pool.acquire();
    connection.discard();
    CHECK((server.open == 0 && !connection));
    CHECK_THROWS_AS(*connection, std::logic_error);

    connection = co_await pool.acquire();
    **connection = -1;
    connection.release();
    server.down = true;
    const auto tried = co_await when_all(trials::throws<std::domain_error>(pool.acquire()), pool.acquire());
    CHECK(std::get<0>(tried));
    CHECK((**std::get<1>(tried) == 3 && server.open == 1));
  });
  CHECK_THROWS_AS(connections(0, [&] { return server.connect(); }), std::invalid_argument);
}

TEST_CASE("under any order and any cancellation, a pool loses no place and no resource") {
  const auto test = [](simulation& sim) {
    database server;
    connections pool(2, [&] { return server.connect(); });
    auto use = [&]() -> task<> {
      auto connection = co_await pool.acquire();
      co_await yield();
      check(server.open <= 2);
      if (**connection == 1) connection.discard();
    };
    sim.run([&] { return trials::spread(use, use, use, use); });
    check(pool.in_use() == 0 && pool.idle() == server.open);
  };
  trials::try_everything(test, true);
}

TEST_CASE("each loop has its own value, a later runtime's included, and a pool has none") {
  int made = 0;
  loop_local<int> number([&] { return ++made; });
  const auto read = [&] { return *number; };
  testing::explore({.runs = 10}, [&](simulation& sim) {
    const int before = made;
    dispatcher& second = sim.add_dispatcher("second");
    sim.run([&]() -> task<> {
      check(read() == before + 1);
      check(co_await with_context(second, read) == before + 2);
      check(read() == before + 1);
      check(co_await trials::throws<std::logic_error>(with_context(cpu, read)));
    });
  });
  CHECK_THROWS_AS(read(), std::logic_error);
}
