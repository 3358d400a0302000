#include <heddle/heddle.hpp>
#include <heddle/http/test_client.hpp>

#include <filesystem>
#include <fstream>
#include <thread>

#include "captured_log.hpp"
#include "contains.hpp"

namespace {

namespace http = heddle::http;
using namespace std::chrono_literals;
using heddle::task;

// A loaded machine can stall any step, so the tests look only at the warnings about their own culprit.
class stall_log : captured_log {
 public:
  std::vector<std::string> about(const std::string& culprit) {
    std::vector<std::string> found = sink->lines();
    std::erase_if(found, [&](const std::string& line) { return line.find(culprit) == std::string::npos; });
    return found;
  }

  /// Blocks the calling thread until it has been warned about.
  void block_until_warned(const std::string& culprit) {
    for (std::size_t count = 1; about(culprit).empty(); ++count) REQUIRE(sink->lines(count).size() >= count);
  }
};

task<> bring_the_watcher_in() {
  for (int i = 0; i < 1100; ++i) co_await heddle::yield();
}

std::string here(int lines_later, std::source_location at = std::source_location::current()) {
  return "stall_test.cpp:" + std::to_string(static_cast<int>(at.line()) + lines_later) + ";";
}

/// The status file of the watcher's thread, or nothing if there is no such thread.
std::string watcher_status() {
  for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task")) {
    std::string status;
    std::getline(std::ifstream(thread.path() / "status"), status, '\0');
    if (status.find("heddle-watch") != std::string::npos) return status;
  }
  return {};
}

task<> load_prices(stall_log& log, std::string& place) {
  place = here(1);
  co_await heddle::with_timeout(1h, [] { return heddle::yield(); });
  log.block_until_warned("pricing");
  std::this_thread::sleep_for(300ms);  // long enough for another warning, were there to be one
}

}  // namespace

TEST_CASE("a task that blocks its loop gets one warning, while it blocks, with its name and where it last resumed") {
  stall_log log;
  std::string place;
  heddle::runtime host({.stall_warning = 200ms});
  heddle::context where;
  SUBCASE("on the loop of run") { where = heddle::loop; }
  SUBCASE("on a loop of the group") { where = host.loop_at(0); }
  host.run([&] {
    return heddle::with_context(where, [&]() -> task<> {
      co_await bring_the_watcher_in();
      co_await heddle::with_context(heddle::named("pricing\n"), [&] { return load_prices(log, place); });
    });
  });
  const auto warnings = log.about("pricing");
  REQUIRE(warnings.size() == 1);
  check_contains(warnings[0], R"(by the task "pricing\x0a", which last resumed in load_prices at )");
  check_contains(warnings[0], place);
}

TEST_CASE("a plain handler that blocks is named by its route, its request and the line that added it") {
  stall_log log;
  http::router routes;
  const std::string place = here(1);
  routes.get("/report/{year}", [&] { log.block_until_warned("/report"); });
  const http::test_client client(std::move(routes));
  const http::headers fields{{"X-Request-Id", "r9"}};
  heddle::run({.stall_warning = 200ms}, [&]() -> task<> {
    co_await bring_the_watcher_in();
    static_cast<void>(co_await client.get("/report/2020", fields));
  });
  REQUIRE(log.about("/report").size() == 1);
  check_contains(log.about("/report")[0], R"("GET /report/{year}" request_id=r9, which last resumed in )");
  check_contains(log.about("/report")[0], place);
}

TEST_CASE("by default, even a short program is warned of a step over 100 ms") {
  stall_log log;
  std::string place;
  heddle::run([&] {
    return heddle::with_context(heddle::named("loader"), [&]() -> task<> {
      place = here(1);
      co_await heddle::yield();
      std::this_thread::sleep_for(300ms);
    });
  });
  REQUIRE(log.about("loader").size() == 1);
  check_contains(log.about("loader")[0], place);
}

TEST_CASE("a callback outside any task that blocks is warned of too") {
  struct blocker final : heddle::runnable {
    void run() noexcept override {
      log.block_until_warned("outside any task");
      done.set();
    }
    stall_log log;
    heddle::event done;
  } callback;
  heddle::run({.stall_warning = 20ms}, [&]() -> task<> {
    co_await bring_the_watcher_in();
    heddle::current_dispatcher()->post(callback);
    co_await callback.done.wait();
  });
  CHECK_FALSE(callback.log.about("outside any task").empty());
}

TEST_CASE("a short program starts no thread to watch it") {
  heddle::run({.stall_warning = 1min}, []() -> task<> {
    for (int i = 0; i < 100; ++i) co_await heddle::yield();
    co_await heddle::sleep_for(1ms);
    const auto threads = std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
    CHECK(watcher_status().empty());
    co_await bring_the_watcher_in();
    CHECK(std::distance(std::filesystem::directory_iterator("/proc/self/task"), {}) > threads);
  });
}

TEST_CASE("the watcher does not wake while the loops sleep, and watches again once they wake") {
  stall_log log;
  heddle::run({.stall_warning = 80ms}, [&]() -> task<> {
    co_await bring_the_watcher_in();
    const bool slept = co_await heddle::with_context(heddle::blocking, [] {
      const auto switches = [] { return watcher_status().substr(watcher_status().find("voluntary_ctxt_switches")); };
      while (watcher_status().empty()) std::this_thread::yield();
      for (int round = 0; round < 50; ++round) {
        const std::string before = switches();
        std::this_thread::sleep_for(200ms);  // twenty of its periods
        if (switches() == before) return true;
      }
      return false;
    });
    CHECK(slept);
    co_await heddle::with_context(heddle::named("late"), [&] { log.block_until_warned("\"late\""); });
  });
}

TEST_CASE("there is no warning when it is off, under a replaced clock, or for a pool") {
  stall_log log;
  heddle::virtual_clock clock;
  heddle::runtime_options options{.stall_warning = 1ms};
  heddle::context where = heddle::loop;
  SUBCASE("off") { options.stall_warning = heddle::duration::max(); }
  SUBCASE("a replaced clock") { options.clock = &clock; }
  SUBCASE("a pool") { where = heddle::blocking; }
  heddle::run(options, [&]() -> task<> {
    co_await bring_the_watcher_in();
    co_await heddle::with_context(where, [] {
      return heddle::with_context(heddle::named("sleeper"), [] { std::this_thread::sleep_for(50ms); });
    });
  });
  CHECK(log.about("sleeper").empty());
}

TEST_CASE("a threshold of zero is refused") {
  CHECK_THROWS_AS(heddle::runtime({.stall_warning = 0ms}), std::invalid_argument);
}

namespace {
task<> blocks_at_once() {
  std::this_thread::sleep_for(5ms);
  co_return;
}
}  // namespace

TEST_CASE("a stall in the main task's first step names that task") {
  stall_log log;
  heddle::run({.stall_warning = 1ms}, blocks_at_once);
  CHECK_FALSE(log.about("by the task \"blocks_at_once\"").empty());
}
