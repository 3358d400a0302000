#include <doctest/doctest.h>

#include <heddle/bridge/request_scope.hpp>
#include <heddle/dispatchers/event_loop.hpp>
#include <heddle/heddle.hpp>

#include <string>
#include <thread>
#include <vector>

namespace {

using namespace std::chrono_literals;
using heddle::request_end;
using heddle::request_info;
using heddle::task;
using heddle::trace_context;

const std::string trace_id = "4bf92f3577b34da6a3ce929d0e0e4736";
const std::string ids = "-" + trace_id + "-00f067aa0ba902b7-";

TEST_CASE("a traceparent is read and written back unchanged") {
  const auto trace = trace_context::parse("00" + ids + "01", "vendor=a");
  REQUIRE(trace);
  CHECK(trace->traceparent() == "00" + ids + "01");
  CHECK(trace->sampled());
  CHECK(trace->state == "vendor=a");
  CHECK(trace_context::parse("07" + ids + "f0-later")->traceparent() == "00" + ids + "00");
  CHECK(trace_context::parse("00" + ids + "00", "a=\n")->state.empty());
}

TEST_CASE("a malformed traceparent is ignored") {
  for (const std::string& text :
       {std::string(), "00" + ids, "00" + ids + "01-more", "01" + ids + "01more", "ff" + ids + "01", "00" + ids + "0A",
        "00" + ids + "-1", "00-" + std::string(32, '0') + "-00f067aa0ba902b7-01",
        "00-" + trace_id + "-0000000000000000-01"}) {
    CAPTURE(text);
    CHECK_FALSE(trace_context::parse(text));
  }
}

TEST_CASE("a request goes on with its caller's trace in a span of its own") {
  const request_info info = request_info::from_headers("r1", "00" + ids + "01");
  CHECK(info.id == "r1");
  CHECK(info.trace.trace_id_text() == trace_id);
  CHECK(info.trace.parent_span_id == 0x00f067aa0ba902b7);
  CHECK(info.trace.span_id != info.trace.parent_span_id);
  CHECK(trace_context::parse(request_info::from_headers().trace.traceparent()));
  CHECK(request_info::from_headers().trace.trace_id != request_info::from_headers().trace.trace_id);
}

TEST_CASE("an id that could forge a log line, or is too long, is replaced") {
  for (const std::string& id : {std::string("a\nb"), std::string(201, 'a')}) {
    CHECK(request_info::from_headers(id).id.find_first_not_of("0123456789abcdef") == std::string::npos);
    CHECK(request_info::from_headers(id).id.size() == 15);
  }
}

TEST_CASE("every request is finished exactly once, with how it ended") {
  heddle::virtual_clock clock;
  std::vector<request_end> ends;
  heddle::run({.clock = &clock}, [&] {
    return heddle::with_scope([&](heddle::scope& server) -> task<> {
      const auto request = [&](heddle::duration takes, bool fails, heddle::duration timeout) {
        const auto handle = [=](heddle::scope& own) {
          own.launch([=]() -> task<> {
            co_await heddle::sleep_for(takes);
            if (fails) throw std::runtime_error("child");
          });
          return 7;
        };
        return heddle::launch_request(server, request_info::from_headers(), timeout, handle,
                                      [&](const heddle::request_result<int>& result) {
                                        CHECK((result.value == 7) == (result.end == request_end::completed));
                                        CHECK((result.failure != nullptr) == (result.end == request_end::failed));
                                        ends.push_back(result.end);
                                      });
      };
      request(1s, false, 2s);
      request(2s, true, heddle::no_timeout);
      request(1h, false, 3s);
      const heddle::job left = request(1h, false, 2h);
      co_await heddle::sleep_for(4s);
      left.cancel();
    });
  });
  CHECK(ends ==
        std::vector{request_end::completed, request_end::failed, request_end::timed_out, request_end::cancelled});
}

TEST_CASE("a plain callback starts a request, which runs on the server's loop with its id on every thread") {
  heddle::runtime runtime;
  heddle::owned_scope server(runtime, runtime.loop_at(0));
  const auto handle = [](heddle::scope&) -> task<std::string> {
    const auto home = std::this_thread::get_id();
    std::string id = co_await heddle::with_context(heddle::blocking, [] { return heddle::current_request()->id; });
    CHECK(std::this_thread::get_id() == home);
    co_return id;
  };
  std::string reply;
  const auto finish = [&](heddle::request_result<std::string> result) { reply = result.value.value_or("no answer"); };

  const heddle::job request = heddle::launch_request(server, request_info::from_headers("r1"), 1h, handle, finish);
  runtime.run([&] { return request.join(); });
  CHECK(reply == "r1");
  CHECK(heddle::current_request() == nullptr);

  runtime.run([&] { return server.close(); });
  CHECK_THROWS_AS(heddle::launch_request(server, request_info::from_headers(), 1h, handle, finish),
                  heddle::closed_error);
  CHECK(reply == "no answer");
}

}  // namespace
