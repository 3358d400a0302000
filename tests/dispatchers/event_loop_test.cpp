#include <heddle/dispatchers/poller.hpp>

#include "hand_cranked_loop.hpp"
#include "story.hpp"

#include <asio/post.hpp>

using namespace heddle;

namespace {

/// Runs `body` as a scope in virtual time, and gives what it noted.
std::string tell(const std::function<void(story&, scope&)>& body) {
  story told;
  return told.run([&] { return with_scope([&](scope& s) { body(told, s); }); });
}

void chain_immediates(scope& s, const int& awaited) {
  if (awaited != 0) set_immediate(s, [&] { chain_immediates(s, awaited); });
}

}  // namespace

TEST_CASE("a turn goes through timers, pending, poll, check and close") {
  story told;
  const auto in = [&](loop_phase phase, const char* name) -> task<> {
    co_await reach_phase(phase);
    told.note(name);
  };
  CHECK(told.run([&] {
    return with_scope([&](scope& s) {
      set_timeout(s, 1ms, [&] {
        s.launch_inline(in, loop_phase::close, "close");
        s.launch_inline(in, loop_phase::check, "check");
        s.launch([&] { told.note("job"); });
        s.launch_inline(in, loop_phase::pending, "pending");
      });
      set_timeout(s, 1ms, [&] { told.note("timer"); });
    });
  }) == "timer@1 pending@1 job@1 check@1 close@1");
}

TEST_CASE("an immediate queued by an immediate waits for the next turn") {
  CHECK(tell([](story& told, scope& s) {
          set_immediate(s, [&] {
            set_immediate(s, [&] { told.note("nested"); });
            s.launch([&] { told.note("job"); });
          });
          set_immediate(s, [&] { told.note("second"); });
        }) == "second@0 job@0 nested@0");
}

TEST_CASE("after each step, ticks and then microtasks are drained until both are empty") {
  CHECK(tell([](story& told, scope& s) {
          s.launch([&] { told.note("job"); });
          queue_microtask(s, [&] {
            next_tick(s, [&] { told.note("late-tick"); });
            queue_microtask(s, [&] { told.note("late-microtask"); });
          });
          next_tick(s, [&] { next_tick(s, [&] { told.note("tick"); }); });
        }) == "tick@0 late-microtask@0 late-tick@0 job@0");
}

TEST_CASE("work that never runs out still lets timers, I/O and other threads in") {
  int awaited = 3;
  std::function<void(scope&)> keep_busy;
  SUBCASE("a chain of immediates") {
    keep_busy = [&](scope& s) { chain_immediates(s, awaited); };
  }
  SUBCASE("a job that yields") {
    keep_busy = [&](scope& s) {
      s.launch([&]() -> task<> {
        while (awaited != 0) co_await yield();
      });
    };
  }
  run([&] {
    return with_scope([&](scope& s) {
      keep_busy(s);
      set_timeout(s, 1ms, [&] { --awaited; });
      asio::post(current_dispatcher()->io_poller()->context(), [&] { --awaited; });
      s.launch(cpu, [&] { return with_context(loop, [&] { --awaited; }); });
    });
  });
  CHECK(awaited == 0);
}

TEST_CASE("an interval repeats until it is cancelled") {
  CHECK(tell([](story& told, scope& s) {
          const job ticking = set_interval(s, 10ms, [&] { told.note("tick"); });
          set_timeout(s, 35ms, [ticking] { ticking.cancel(); });
        }) == "tick@10 tick@20 tick@30");
}

TEST_CASE("a scope waits for its callbacks, and cancels them") {
  story told;
  const auto body = [&]() -> task<> {
    co_await with_scope([&](scope& s) { set_timeout(s, 5ms, [&] { told.note("waited-for"); }); });
    co_await with_scope([&](scope& s) {
      const auto never_called = [&] { told.note("called"); };
      next_tick(s, never_called);
      queue_microtask(s, never_called);
      set_immediate(s, never_called);
      set_timeout(s, 1ms, never_called);
      set_interval(s, 1ms, never_called);
      s.cancel_children();
    });
    told.note("ended");
  };
  CHECK(told.run(body) == "waited-for@5 ended@5");
}

TEST_CASE("a callback that throws fails its scope, and the others never run") {
  CHECK(tell([](story& told, scope& s) {
          set_interval(s, 2ms, [] { throw std::runtime_error("broken"); });
          set_timeout(s, 2ms, [&] { told.note("same-phase"); });
          set_timeout(s, 1h, [&] { told.note("later"); });
        }) == "threw:broken@2");
}

TEST_CASE("only an event loop has phases") {
  const auto on_pool = [] { return with_scope([](scope& s) { set_immediate(s, [] {}); }); };
  CHECK_THROWS_WITH(run([&] { return with_context(cpu, on_pool); }), doctest::Contains("only an event loop"));
}

TEST_CASE("a step may run someone else's loop again, and the other jobs go on meanwhile") {
  runtime host;
  hand_cranked_loop gui;
  owned_scope window(host, gui);
  std::atomic<bool> dismissed = false;
  std::atomic<bool> closed = false;
  window.launch(named("dialog"), [&] {
    gui.run_until(dismissed);
    CHECK(*task_name.get() == "dialog");
    closed = true;
  });
  window.launch([&]() -> task<> {
    CHECK(task_name.get() == nullptr);
    co_await with_context(cpu, [] {});
    CHECK_FALSE(closed);
    dismissed = true;
  });
  gui.run_until(closed);
  window.cancel();
  gui.drain(window.lifetime());
}

TEST_CASE("someone else's loop gets turns of its own beside a job that never waits") {
  runtime host;
  hand_cranked_loop gui;
  owned_scope window(host, gui);
  window.launch([]() -> task<> {
    for (;;) co_await yield();
  });
  for (int turn = 1; turn != 4; ++turn) {
    CHECK(gui.wakes == turn);
    gui.run_pending();
  }
  window.cancel();
  gui.drain(window.lifetime());
}

TEST_CASE("a dispatcher can be drained after its loop has exited") {
  runtime host;
  hand_cranked_loop gui;
  owned_scope window(host, gui);
  std::atomic<bool> quit = false;
  bool saved = false;
  const auto edit = [&]() -> task<> {
    quit = true;
    co_await sleep_for(1h);
  };
  const auto save = [&]() -> task<> {
    co_await with_context(blocking, [] {});
    co_await sleep_for(1ms);
    saved = true;
  };
  window.launch([&] { return finally(edit, save); });
  gui.run_until(quit);

  gui.detach();
  const int wakes = gui.wakes;
  host.root().cancel();
  gui.drain(host.root());
  CHECK(saved);
  CHECK(gui.wakes == wakes);
}
