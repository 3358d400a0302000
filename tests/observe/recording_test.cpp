// Traces, and recordings of an event loop.

#include <heddle/bridge/request_scope.hpp>
#include <heddle/heddle.hpp>
#include <heddle/observe/loop_recorder.hpp>
#include <heddle/observe/trace.hpp>

#include <array>

#include "../../samples/loop_recording/examples.hpp"
#include "contains.hpp"

namespace {

namespace observe = heddle::observe;
using namespace std::chrono_literals;
using heddle::scope;
using heddle::task;
using lines = std::vector<std::string>;

constexpr unsigned nap_line = __LINE__ + 2;
task<> nap_and_hop() {
  co_await heddle::sleep_for(2ms);
  co_await heddle::with_context(heddle::cpu, [] {});
}

task<> yield_times(int count) {
  for (int i = 0; i < count; ++i) co_await heddle::yield();
}

observe::trace trace_of(const heddle::context& where, const std::function<task<>()>& body) {
  observe::start_trace();
  heddle::run([&] { return heddle::with_scope([&](scope& s) { s.launch(where, body); }); });
  observe::stop_trace();
  return observe::read_trace();
}

std::vector<observe::trace_step> steps_of(const observe::trace& recorded, const std::string& name) {
  std::vector<observe::trace_step> steps = recorded.steps;
  std::erase_if(steps, [&](const auto& step) { return recorded.tasks[step.task].name != name; });
  return steps;
}

/// Each frame as "phase: subject action [the queued]".
lines story(const observe::loop_recording& recording) {
  constexpr std::array phases{"timers", "pending", "poll", "check", "close"};
  constexpr std::array actions{"runs", "is queued", "is withdrawn", "prints", "returns", "waits"};
  lines told;
  for (const observe::loop_frame& frame : recording.frames) {
    std::string line = phases.at(static_cast<std::size_t>(frame.phase)) + std::string(": ");
    line += frame.subject ? recording.entries[*frame.subject].label : "the loop";
    line += std::string(" ") + actions.at(static_cast<std::size_t>(frame.action));
    for (const auto* queue : {&frame.next_ticks, &frame.microtasks, &frame.timers, &frame.immediates}) {
      for (const std::size_t entry : *queue) line += " [" + recording.entries[entry].label + "]";
    }
    told.push_back(line);
  }
  return told;
}

template <class F>
auto in_virtual_time(F fn) {
  heddle::virtual_clock clock;
  return heddle::run({.clock = &clock}, fn);
}

}  // namespace

TEST_CASE("a trace follows a request across threads, through active, suspended and resuming") {
  const auto request = heddle::request_key(heddle::request_info::from_headers("r1"));
  const observe::trace recorded = trace_of(request + heddle::named("traveller"), nap_and_hop);
  const auto steps = steps_of(recorded, "traveller");
  REQUIRE(steps.size() == 4);
  CHECK(recorded.tasks[steps[0].task].request_id == "r1");
  CHECK(recorded.tasks[steps[0].task].function == "nap_and_hop");
  REQUIRE(steps[0].cause);
  CHECK(recorded.steps[*steps[0].cause].task != steps[0].task);

  CHECK(std::string(steps[1].waited_for) == "a timer");
  CHECK(steps[1].resumed_at.line() == nap_line);
  CHECK(steps[1].ready - steps[0].begin >= 2ms);
  CHECK(recorded.threads[steps[2].thread].starts_with("heddle-cpu-"));
  CHECK(steps[3].thread == steps[0].thread);
  for (std::size_t i = 1; i < steps.size(); ++i) {
    CHECK(steps[i].task == steps[0].task);
    CHECK(steps[i - 1].end <= steps[i].ready);
    CHECK(steps[i].ready <= steps[i].begin);
  }
}

TEST_CASE("a trace is switched on and off at run time, and a new one drops the old") {
  heddle::run([] {
    return heddle::with_context(heddle::named("switched"), []() -> task<> {
      co_await yield_times(5);
      observe::start_trace();
      CHECK(observe::tracing());
      co_await yield_times(3);
      observe::stop_trace();
      co_await yield_times(5);
    });
  });
  CHECK_FALSE(observe::tracing());
  CHECK(steps_of(observe::read_trace(), "switched").size() == 3);
  observe::start_trace();
  observe::stop_trace();
  CHECK(observe::read_trace().steps.empty());
}

TEST_CASE("a full trace keeps its newest steps, and stays within its bound") {
  observe::start_trace(250'000);
  heddle::run([]() -> task<> {
    co_await yield_times(10'000);
    co_await heddle::with_scope([](scope& s) { s.launch(heddle::named("last"), [] {}); });
  });
  observe::stop_trace();
  const observe::trace recorded = observe::read_trace();
  CHECK(recorded.wrapped);
  CHECK(recorded.steps.size() > 500);
  CHECK(recorded.steps.size() < 1500);
  CHECK(steps_of(recorded, "last").size() == 1);
}

TEST_CASE("a job that gets an ended job's address is another task") {
  const observe::trace recorded = trace_of({}, []() -> task<> {
    for (int i = 0; i < 3; ++i) {
      co_await heddle::with_scope([](scope& s) { s.launch(heddle::named("brief"), [] {}); });
    }
  });
  const auto steps = steps_of(recorded, "brief");
  REQUIRE(steps.size() == 3);
  CHECK(steps[0].task != steps[1].task);
  CHECK_FALSE(steps[2].previous);
}

TEST_CASE("any name gives valid JSON, even one that is cut inside a character") {
  const std::string name = "\"\\\n\xff\xed\xa0\x80é" + std::string(37, '.') + "é";
  check_contains(to_perfetto_json(trace_of(heddle::named(name), nap_and_hop)),
                 R"("name":"\"\\\u000a\ufffd\ufffd\ufffd\ufffdé)" + std::string(37, '.') + R"(\ufffd")");
}

TEST_CASE("the recording of start, set a timer, end shows each phase and queue") {
  const observe::loop_recording recording = in_virtual_time(record_examples).at(0);
  CHECK(recording.output == lines{"start", "end", "timer"});
  CHECK(story(recording) == lines{"poll: main runs", "poll: main prints", "poll: timer 1 is queued [timer 1]",
                                  "poll: main prints [timer 1]", "poll: main returns [timer 1]",
                                  "poll: the loop waits [timer 1]", "timers: timer 1 runs", "timers: timer 1 prints",
                                  "timers: timer 1 returns", "poll: main runs"});
  CHECK(recording.frames.back().time == 10ms);
  CHECK(recording.entries.at(1).delay == 10ms);
}

TEST_CASE("the recording of the mixed example has Node's order") {
  const observe::loop_recording recording = in_virtual_time(record_examples).at(1);
  CHECK(recording.output == lines{"start", "end", "tick", "first microtask", "second microtask",
                                  "tick from the microtask", "immediate", "timer", "microtask from the timer",
                                  "immediate from the timer"});
  CHECK(story(recording).at(8) ==
        "poll: main returns [next tick 1] [microtask 1] [microtask 2] [timer 1] [immediate 1]");
}

TEST_CASE("recorded timers are in order of their deadlines, and a cancelled one is withdrawn") {
  const lines told = story(in_virtual_time([]() -> task<observe::loop_recording> {
    const observe::loop_recorder recorder("timers");
    co_await heddle::with_scope([](scope& s) {
      const heddle::job late = heddle::set_timeout(s, 1h, [] {});
      heddle::set_timeout(s, 1s, [late] { late.cancel(); });
    });
    co_return recorder.recording();
  }));
  CHECK(told.at(2) == "poll: timer 2 is queued [timer 2] [timer 1]");
  CHECK(told.at(8) == "poll: timer 1 is withdrawn");
}

TEST_CASE("a recording is bounded, and a recorder refuses what it cannot record") {
  CHECK_THROWS_AS(observe::loop_recorder("no loop"), std::logic_error);
  in_virtual_time([]() -> task<> {
    const observe::loop_recorder recorder("endless");
    CHECK_THROWS_AS(observe::loop_recorder("second"), std::logic_error);
    co_await yield_times(2000);
    CHECK(recorder.recording().frames.size() == 1000);
    CHECK_FALSE(recorder.recording().complete);
  });
}
