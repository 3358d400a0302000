#include <heddle/bridge/request_scope.hpp>
#include <heddle/heddle.hpp>
#include <heddle/http/test_client.hpp>
#include <heddle/observe/access_log.hpp>
#include <heddle/observe/log_context.hpp>

#include <spdlog/async_logger.h>
#include <spdlog/details/thread_pool.h>

#include "captured_log.hpp"
#include "contains.hpp"

namespace {

namespace http = heddle::http;
namespace observe = heddle::observe;
using namespace std::chrono_literals;
using heddle::task;
using lines = std::vector<std::string>;

constexpr heddle::context_key<std::string> user{"user", heddle::logged};
constexpr heddle::context_key<int> attempt{"attempt", heddle::logged};
constexpr heddle::context_key<std::string> password{"password"};

const std::string trace_id = "4bf92f3577b34da6a3ce929d0e0e4736";
const std::string traceparent = "00-" + trace_id + "-00f067aa0ba902b7-01";

heddle::context request_called(const char* id) {
  return heddle::request_key(heddle::request_info::from_headers(id, traceparent));
}

void run_in(const heddle::context& where, const std::function<void()>& body) {
  heddle::run({.stall_warning = heddle::duration::max()}, [&] { return heddle::with_context(where, body); });
}

void send(http::router routes, const std::vector<http::test_request>& requests) {
  const http::test_client client(std::move(routes));
  heddle::virtual_clock clock;
  heddle::run({.clock = &clock}, [&]() -> task<> {
    for (const http::test_request& one : requests) static_cast<void>(co_await client.send(one));
  });
}

task<> take_turns(heddle::event& mine, heddle::event& theirs, spdlog::logger& log) {
  for (int round = 1; round <= 2; ++round) {
    co_await mine.wait();
    mine.reset();
    log.info("round {}", round);
    theirs.set();
  }
}

}  // namespace

TEST_CASE("requests that take turns on one pool thread each log their own id, and a line outside them has none") {
  const auto sink = std::make_shared<memory_sink>();
  const auto background = std::make_shared<spdlog::details::thread_pool>(64, 1);
  std::shared_ptr<spdlog::logger> plain;
  SUBCASE("with a plain logger") { plain = std::make_shared<spdlog::logger>("plain", sink); }
  SUBCASE("with an asynchronous logger") { plain = std::make_shared<spdlog::async_logger>("async", sink, background); }
  const auto log = observe::with_log_context(plain);

  heddle::event first;
  heddle::event second;
  first.set();
  heddle::run({.cpu_threads = 1}, [&]() -> task<> {
    co_await heddle::with_scope([&](heddle::scope& s) {
      s.launch(heddle::cpu + request_called("a"), [&] { return take_turns(first, second, *log); });
      s.launch(heddle::cpu + request_called("b"), [&] { return take_turns(second, first, *log); });
    });
    co_await heddle::with_context(heddle::cpu, [&] { log->info("on the same thread"); });
  });
  log->info("outside any task");

  const std::string trace = " trace_id=" + trace_id + "] ";
  CHECK(sink->lines(6) == lines{"[request_id=a" + trace + "round 1", "[request_id=b" + trace + "round 1",
                                "[request_id=a" + trace + "round 2", "[request_id=b" + trace + "round 2",
                                "on the same thread", "outside any task"});
}

TEST_CASE("a line has the task's name and its logged values, and no others") {
  const captured_log log;
  observe::add_log_context();
  observe::add_log_context();
  run_in(heddle::named("check out") + user("eve") + password("hunter2") + user("ada") + attempt(2),
         [] { spdlog::info("paid {}", 3); });
  CHECK(log.sink->lines() == lines{R"([task="check out" user=ada attempt=2] paid 3)"});
}

TEST_CASE("neither a value nor a message can forge a line or a field") {
  const captured_log log;
  observe::add_log_context();
  run_in(user("a\" attempt=9] \\\r\n"), [] { spdlog::info("asked for {}", "/x\n[error] forged\x1b[2J"); });
  CHECK(log.sink->lines() == lines{R"([user="a\" attempt=9] \\\x0d\x0a"] asked for /x\x0a[error] forged\x1b[2J)"});
}

TEST_CASE("a logger with context keeps its level, and so do its clones") {
  const auto sink = std::make_shared<memory_sink>();
  const auto background = std::make_shared<spdlog::details::thread_pool>(64, 1);
  const auto log = observe::with_log_context(std::make_shared<spdlog::async_logger>("async", sink, background));
  run_in(user("ada"), [&] {
    log->debug("hidden");
    log->set_level(spdlog::level::debug);
    log->debug("shown");
    const auto copy = log->clone("copy");
    CHECK(copy->name() == "copy");
    copy->debug("from a clone");
  });
  CHECK(sink->lines(2) == lines{"[user=ada] shown", "[user=ada] from a clone"});
}

TEST_CASE("a dumped backtrace does not take the context of the task that dumps it") {
  const captured_log log;
  observe::add_log_context();
  spdlog::default_logger()->enable_backtrace(4);
  run_in(user("ada"), [] { spdlog::debug("earlier"); });
  run_in(user("eve"), [] {
    spdlog::dump_backtrace();
    spdlog::info("later");
  });
  REQUIRE(log.sink->lines().size() == 4);
  CHECK(log.sink->lines()[1] == "earlier");
  CHECK(log.sink->lines()[3] == "[user=eve] later");
}

TEST_CASE("the access log has one line for each request, however it ends") {
  const captured_log log;
  SUBCASE("through a plain logger") {}
  SUBCASE("through a logger that adds the context itself") { observe::add_log_context(); }
  http::router routes;
  routes.on_finish(observe::access_log());
  routes.get("/users/{name}", []() -> task<std::string> {
    co_await heddle::sleep_for(20ms);
    co_return "found";
  });
  routes.get("/slow", []() -> task<> { co_await heddle::sleep_for(1h); }, {.timeout = 1s});

  const http::headers fields{{"X-Request-Id", "r1"}, {"traceparent", traceparent}};
  send(std::move(routes),
       {{"GET", "/users/a%0Ab?token=secret", fields}, {"GET", "/slow", fields}, {"GET", "/nowhere", fields}});

  const lines logged = log.sink->lines();
  REQUIRE(logged.size() == 3);
  CHECK(logged[0].starts_with(R"([task="GET /users/{name}" request_id=r1 trace_id=)" + trace_id + "] "));
  CHECK(logged[0].ends_with(R"( "GET /users/a%0Ab" 200 5B 20.000ms)"));
  CHECK(logged[0].rfind("request_id") == logged[0].find("request_id"));
  check_contains(logged[1], R"("GET /slow" 504 )");
  check_contains(logged[2], R"("GET /nowhere" 404 )");
}

TEST_CASE("an unhandled failure is logged with its task's ancestry") {
  const captured_log log;
  heddle::run({.stall_warning = heddle::duration::max()}, [] {
    return heddle::with_scope([](heddle::scope& outer) {
      outer.launch(heddle::named("importer"), [] {
        return heddle::with_supervisor(
            [](heddle::scope& s) { s.launch(heddle::named("row 7"), [] { throw std::runtime_error("bad\nrow"); }); });
      });
    });
  });
  REQUIRE(log.sink->lines().size() == 1);
  check_contains(log.sink->lines()[0], R"(row 7: bad\x0arow <- importer <- )");
  CHECK(log.sink->lines()[0].ends_with(" <- owned_scope"));
  CHECK(log.sink->lines()[0].find(".hpp") == std::string::npos);
}
