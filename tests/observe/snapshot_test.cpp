#include <heddle/code_location.hpp>
#include <heddle/heddle.hpp>
#include <heddle/http/test_client.hpp>
#include <heddle/observe/metrics.hpp>
#include <heddle/observe/snapshot.hpp>
#include <heddle/observe/trace.hpp>

#include <algorithm>
#include <thread>

#include "contains.hpp"
#include "thread_latch.hpp"

namespace {

namespace http = heddle::http;
namespace observe = heddle::observe;
using namespace std::chrono_literals;
using heddle::scope;
using heddle::task;

constexpr heddle::context_key<std::string> user{"user", heddle::logged};

constexpr unsigned doze_line = __LINE__ + 1;
task<> doze() { co_await heddle::sleep_for(1h); }

constexpr unsigned fetch_line = __LINE__ + 1;
task<> fetch() { co_await heddle::with_timeout(2h, doze); }

task<> fetch_two() { co_await heddle::when_all(fetch(), doze()); }

/// Calls `look` once the jobs that `populate` launches have all come to wait.
void look_at(const std::function<void(scope&)>& populate, const std::function<void()>& look) {
  heddle::virtual_clock clock;
  heddle::run({.clock = &clock}, [&] {
    return heddle::with_scope([&](scope& s) -> task<> {
      populate(s);
      co_await heddle::sleep_for(1s);
      look();
      s.cancel_children();
    });
  });
}

const observe::task_group& group_called(const observe::snapshot& taken, const char* title) {
  const auto found =
      std::find_if(taken.groups.begin(), taken.groups.end(), [&](const auto& one) { return one.title == title; });
  REQUIRE_MESSAGE(found != taken.groups.end(), "no ", std::string(title), " in:\n", to_text(taken));
  return *found;
}

const observe::dispatcher_state& state_of(const std::vector<observe::dispatcher_state>& all, const char* name) {
  const auto found = std::find_if(all.begin(), all.end(), [&](const auto& one) { return one.name == name; });
  REQUIRE(found != all.end());
  return *found;
}

task<int> churn(int depth) {
  if (depth == 0) {
    co_await heddle::with_context(heddle::blocking + user("ada"), [] {});
    co_await heddle::yield();
    co_return 1;
  }
  const auto [left, right] = co_await heddle::when_all(churn(depth - 1), churn(depth - 1));
  co_await heddle::with_scope([](scope& s) { s.launch(heddle::loop + heddle::named("doomed"), fetch).cancel(); });
  co_await heddle::when_any(fetch(), heddle::yield());
  co_return left + right;
}

namespace shop {
template <class T>
struct cart {
  [[nodiscard]] static std::source_location add(const std::vector<T>& /*items*/, void (* /*then*/)(int)) {
    return std::source_location::current();
  }
};
std::source_location in_a_lambda() {
  return [](int) mutable { return std::source_location::current(); }(1);
}
}  // namespace shop

}  // namespace

TEST_CASE("a snapshot shows each job's name, state, dispatcher, wait, values and stack") {
  look_at([](scope& s) { s.launch(heddle::named("price\nlist") + user("ada"), fetch); },
          [] {
            const observe::snapshot taken = observe::take_snapshot();
            CHECK(taken.job_count == 2);
            const observe::task_group& group = group_called(taken, "price\nlist");
            CHECK(taken.groups[group.parent].jobs[0].state == heddle::job_state::active);
            CHECK(group.jobs[0].values == std::vector<heddle::logged_value>{{"user", "ada"}});

            const std::string text = to_text(taken);
            check_contains(text, "scope\n        price\\x0alist: suspended on main, waits for a timer\n");
            check_contains(text, "- user=ada\n            in doze at ");
            check_contains(text, "snapshot_test.cpp:" + std::to_string(doze_line) + "\n            in fetch at ");
            check_contains(text, "snapshot_test.cpp:" + std::to_string(fetch_line) + "\n");
            check_lacks(text, "include/heddle");
          });
}

TEST_CASE("identical stacks are grouped, along with their children") {
  look_at(
      [](scope& s) {
        for (int i = 0; i < 1000; ++i) s.launch(i % 4 == 0 ? fetch_two : fetch);
      },
      [] {
        const observe::snapshot taken = observe::take_snapshot();
        CHECK(taken.job_count == 1251);
        CHECK(group_called(taken, "fetch").count == 750);
        CHECK(group_called(taken, "fetch_two").count == 250);
        CHECK(group_called(taken, "doze").count == 250);
        CHECK(taken.groups[group_called(taken, "doze").parent].title == "fetch_two");
        check_contains(to_text(taken), "when_all\n            250 x doze: suspended");
      });
}

TEST_CASE("many names for one stack do not make as many groups, and a filter finds any of them") {
  look_at(
      [](scope& s) {
        for (int i = 0; i < 500; ++i) s.launch(heddle::named("Worker " + std::to_string(i)), fetch_two);
      },
      [] {
        const observe::snapshot all = observe::take_snapshot();
        CHECK(group_called(all, "Worker 15").count == 1);
        CHECK(group_called(all, "fetch_two").count == 484);

        const observe::snapshot one = observe::take_snapshot({}, "worker 499");
        CHECK(one.job_count == 1001);
        CHECK(group_called(one, "Worker 499").count == 1);
        CHECK(group_called(one, "doze").count == 1);
        check_lacks(to_text(one), "Worker 1");
        CHECK(observe::take_snapshot({}, "no such thing").groups.empty());
      });
}

TEST_CASE("the scopes of one job are told apart, the outermost first") {
  look_at(
      [](scope& s) {
        s.launch([] {
          return heddle::with_scope([](scope& outer) {
            outer.launch(doze);
            return heddle::with_supervisor([](scope& inner) { inner.launch(fetch); });
          });
        });
      },
      [] {
        const observe::snapshot taken = observe::take_snapshot();
        CHECK(group_called(taken, "doze").scope == 0);
        CHECK(group_called(taken, "fetch").scope == 1);
        check_contains(to_text(taken), "supervisor\n            fetch: suspended");
      });
}

TEST_CASE("a snapshot from another thread answers while a loop is blocked, and says which loop, by whom and where") {
  thread_latch blocked(1);
  thread_latch released(1);
  heddle::runtime host({.stall_warning = heddle::duration::max()});
  heddle::owned_scope work(host, host.loop_at(0));
  const unsigned line = __LINE__ + 2;
  const heddle::job hog = work.launch(heddle::named("hog"), [&]() -> task<> {
    co_await heddle::yield();
    blocked.count_down();
    released.wait();
  });
  blocked.wait();
  work.launch(heddle::named("starved"), [] {});

  observe::snapshot taken;
  do {
    std::this_thread::sleep_for(10ms);
    taken = observe::take_snapshot({.runtime = &host});
  } while (!state_of(taken.dispatchers, "heddle-loop-0").blocked);
  released.count_down();
  host.run([&] { return work.close(); });

  const observe::dispatcher_state& stuck = state_of(taken.dispatchers, "heddle-loop-0");
  CHECK(stuck.blocked_by == "hog");
  CHECK(stuck.jobs.queued() == 1);
  CHECK(stuck.figures.lag >= 100ms);
  CHECK_FALSE(state_of(taken.dispatchers, "main").blocked);
  CHECK(heddle::innermost_own(group_called(taken, "hog").jobs[0].stack).line() == line);
  check_contains(to_text(taken), " ms by hog\n");
}

TEST_CASE("snapshots, metrics and traces can be taken in a loop under full load") {
  heddle::runtime host({.loops = 2, .cpu_threads = 3, .blocking_threads = 2, .stall_warning = 1min});
  const observe::metrics meter({.runtime = &host});
  std::atomic<int> busy_snapshots = 0;
  const std::jthread inspector([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      observe::start_trace(200'000);
      const observe::snapshot taken = observe::take_snapshot({.runtime = &host});
      if (taken.job_count > 4 && !to_text(taken).empty() && !meter.text().empty()) ++busy_snapshots;
      for (const observe::trace_step& step : observe::read_trace().steps) {
        if (step.ready > step.begin || step.begin > step.end) FAIL_CHECK("a step's times are out of order");
      }
      observe::stop_trace();
    }
  });
  const auto keep_busy = [&]() -> task<> {
    while (busy_snapshots < 100) {
      const int leaves = co_await churn(3);
      CHECK(leaves == 8);
    }
  };
  host.run([&] {
    return heddle::with_scope([&](scope& s) {
      s.launch(heddle::cpu, keep_busy);
      s.launch(heddle::cpu, keep_busy);
      s.launch(host.loop_at(0), keep_busy);
      s.launch(host.loop_at(1), keep_busy);
    });
  });
}

TEST_CASE("outside a task, a snapshot has to be told its runtime") {
  CHECK_THROWS_AS(static_cast<void>(observe::take_snapshot()), std::logic_error);
}

TEST_CASE("function names are shortened alike under every compiler") {
  CHECK(heddle::short_function_name(shop::cart<int>::add({}, nullptr)) == "shop::cart::add");
  CHECK(heddle::short_function_name(shop::in_a_lambda()) == "shop::in_a_lambda::lambda");
  CHECK_FALSE(heddle::inside_heddle(shop::in_a_lambda()));
}

TEST_CASE("a dispatcher that is only known from its jobs is not said to have no threads") {
  heddle::single_thread own("unlisted");
  const std::string text =
      heddle::run([&] { return heddle::with_context(own, [] { return observe::metrics().text(); }); });
  check_contains(text, R"(heddle_jobs{dispatcher="unlisted",state="active"} 1)");
  check_lacks(text, R"(heddle_threads{dispatcher="unlisted"})");
}

TEST_CASE("metrics count and time requests by method, route pattern and status") {
  http::router routes;
  const observe::metrics meter;
  meter.count_requests(routes);
  routes.get("/metrics", meter.page());
  routes.get("/nap/{ms}", [](http::request& request) -> task<> {
    co_await heddle::sleep_for(std::chrono::milliseconds(request.param<int>("ms")));
  });
  const http::test_client client(std::move(routes));

  heddle::virtual_clock clock;
  const std::string text = heddle::run({.clock = &clock}, [&]() -> task<std::string> {
    for (const char* target : {"/nap/1", "/nap/499", "/nap/x", "/nap/60000", "/made-up", "/another"}) {
      static_cast<void>(co_await client.get(target));
    }
    const http::test_response answer = co_await client.get("/metrics");
    co_return answer.body;
  });

  const std::string naps = R"({method="GET",route="/nap/{ms}",status="204")";
  check_contains(text, "heddle_http_requests_total" + naps + "} 3\n");
  check_contains(text, R"(heddle_http_requests_total{method="GET",route="/nap/{ms}",status="400"} 1)");
  check_contains(text, R"(heddle_http_requests_total{method="GET",route="",status="404"} 2)");
  check_contains(text, "_bucket" + naps + ",le=\"0.0005\"} 0\n");
  check_contains(text, "_bucket" + naps + ",le=\"0.001\"} 1\n");
  check_contains(text, "_bucket" + naps + ",le=\"10\"} 2\n");
  check_contains(text, "_bucket" + naps + ",le=\"+Inf\"} 3\n");
  check_contains(text, "_sum" + naps + "} 60.5");
  check_lacks(text, "made-up");
}

TEST_CASE("metrics show jobs by state, queues and threads, of a dispatcher of the user's too") {
  heddle::single_thread own("say \"hi\"");
  const observe::metrics meter({.dispatchers = {&own}});
  thread_latch running(1);
  thread_latch released(1);
  look_at(
      [&](scope& s) {
        for (int i = 0; i < 5; ++i) s.launch(doze);
        s.launch(own, [&] {
          running.count_down();
          released.wait();
        });
        for (int i = 0; i < 3; ++i) s.launch(own, [] {});
      },
      [&] {
        running.wait();
        const std::string text = meter.text();
        released.count_down();
        check_contains(text, "heddle_jobs{dispatcher=\"main\",state=\"suspended\"} 5\n");
        check_contains(text, "heddle_threads{dispatcher=\"heddle-cpu\"} 0\n");
        check_contains(text, R"(heddle_queue_depth{dispatcher="say \"hi\""} 3)");
        check_contains(text, R"(heddle_busy_threads{dispatcher="say \"hi\""} 1)");
      });
}

TEST_CASE("a pool counts its steps and steals") {
  heddle::cpu_pool pool({.threads = 2});
  thread_latch stolen(1);
  heddle::run([&] {
    return heddle::with_context(pool, [&] {
      return heddle::with_scope([&](scope& s) {
        s.launch([&] { stolen.count_down(); });
        stolen.wait();
      });
    });
  });
  CHECK(pool.statistics().threads == 2);
  pool.shutdown();
  CHECK(pool.statistics().steals >= 1);
  CHECK(pool.statistics().steps >= 2);
  CHECK(pool.statistics().busy_time > 0s);
}
