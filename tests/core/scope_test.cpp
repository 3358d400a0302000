#include "story.hpp"

#include <heddle/job_tree.hpp>

#include <cstdint>
#include <memory>

using heddle::job_state;
using heddle::with_scope;
using heddle::with_supervisor;

namespace {

task<> note_text(story& t, const std::string& text) { co_await t.note_after(1ms, text); }

struct greeter {
  task<> greet(const std::string& text) const { co_await note_text(*teller, text); }
  story* teller;
};

task<> nest(int levels) {
  if (levels == 0) co_return co_await sleep_for(1h);
  co_await with_scope([levels](scope& s) { s.launch(nest, levels - 1); });
}

constexpr const char* long_text = "a text that is too long to live inside the string";

}  // namespace

TEST_CASE("a handle tells each state of its job, and outlives the job, its scope and its runtime") {
  heddle::job child;
  story().run([&] {
    return with_scope([&](scope& s) -> task<> {
      child = s.launch([&]() -> task<> {
        CHECK(child.state() == job_state::active);
        co_await sleep_for(1h);
      });
      CHECK(child.state() == job_state::created);
      co_await heddle::yield();
      CHECK(child.state() == job_state::suspended);
      CHECK_FALSE(child.cancelling());
      child.cancel();
      CHECK(child.state() == job_state::resuming);
      CHECK(child.cancelling());
    });
  });
  child.cancel();
  CHECK(child.state() == job_state::cancelled);
  CHECK_FALSE(child.cancelling());
  heddle::run([&] { return child.join(); });
}

TEST_CASE("cancelling a job whose operation has just completed, and again after its scope, changes nothing") {
  heddle::deferred<int> child;
  heddle::run([&] {
    return with_scope([&](scope& s) -> task<> {
      heddle::continuation<int> done;
      child = s.async(
          [&] { return heddle::from_callback<int>([&](heddle::continuation<int> k) { done = std::move(k); }); });
      co_await heddle::yield();
      done.resume(3);
      child.cancel();
    });
  });
  child.cancel();
  CHECK(heddle::run([&]() -> task<int> { co_return co_await child; }) == 3);
}

TEST_CASE("a job keeps its callable, its arguments, and the temporaries made from them") {
  story t;
  const greeter object{&t};
  const std::string once = std::string(long_text) + "@1";
  CHECK(t.run([&] {
    return with_scope([&](scope& s) {
      s.launch([&t, text = std::string(long_text)]() -> task<> { co_await note_text(t, text); });
      s.launch(note_text, std::ref(t), std::string(long_text));
      s.launch(note_text, std::ref(t), long_text);
      s.launch(&greeter::greet, &object, long_text);
      s.launch([&t](std::unique_ptr<std::string> text) { return t.note_after(1ms, *text); },
               std::make_unique<std::string>(long_text));
    });
  }) == once + " " + once + " " + once + " " + once + " " + once);
}

TEST_CASE("a callable that needs more than the usual alignment gets it") {
  struct alignas(128) wide {
    char byte = 0;
  };
  heddle::run([] {
    return with_scope([](scope& s) {
      for (int i = 0; i < 8; ++i) {
        s.launch([held = wide{}] { CHECK(reinterpret_cast<std::uintptr_t>(&held) % 128 == 0); });
      }
    });
  });
}

TEST_CASE("a scope ends after its children's frames and callables, then its objects, newest first") {
  story t;
  CHECK(t.run([&]() -> task<> {
    const int result = co_await with_scope([&](scope& s) {
      s.make<story::witness>(t, "older");
      s.make<story::witness>(t, "newer");
      s.launch([&t, held = t.watch("callable")]() -> task<> {
        const auto local = t.watch("frame");
        co_await sleep_for(5ms);
      });
      return 7;
    });
    t.note(std::to_string(result));
  }) == "~frame@5 ~callable@5 ~newer@5 ~older@5 7@5");
}

TEST_CASE("children start in launch order once the launcher waits, unless asked to start inline") {
  story t;
  CHECK(t.run([&] {
    return with_scope([&](scope& s) {
      s.launch([&] { t.note("first"); });
      s.launch([&] { t.note("second"); });
      s.launch_inline([&]() -> task<> {
        t.note("inline");
        co_await t.note_after(0ms, "inline again");
      });
      t.note("body");
    });
  }) == "inline@0 body@0 first@0 second@0 inline again@0");
}

TEST_CASE("the first failure cancels the rest and is thrown, and later ones are reported by name") {
  story t;
  CHECK(t.run([&] {
    return heddle::with_context(heddle::named("parent"), [&] {
      return with_scope([&](scope& s) -> task<> {
        s.make<story::witness>(t, "object");
        s.launch([held = t.watch("capture")] { return fail_after(1ms, "first"); });
        s.launch(heddle::named("stubborn"),
                 [] { return heddle::non_cancellable([] { return fail_after(5ms, "second"); }); });
        co_await t.note_after(3ms, "body goes on");
      });
    });
  }) == "~capture!@1 reported:second@5 ~object!@5 threw:first@5");
  REQUIRE(t.reported.size() == 1);
  CHECK(t.reported[0].task == "stubborn");
  CHECK(t.reported[0].ancestry.at(0) == "parent");
}

TEST_CASE("by default an unhandled failure is one log line, with the task's function") {
  const captured_log log;
  heddle::run([] { return with_supervisor([](scope& s) { s.launch(fail_after, 0ms, "two\nlines"); }); });
  CHECK(log.text().find("fail_after") != std::string::npos);
  CHECK(log.text().find("two\\x0alines") != std::string::npos);
  CHECK(log.text().find('\n') == log.text().size() - 1);
}

TEST_CASE("an ancestor with no name, even the task given to run, is known by its function") {
  story t;
  t.run([]() -> task<> { co_await with_supervisor([](scope& s) { s.launch(fail_after, 0ms, "boom"); }); });
  CHECK(t.reported.at(0).ancestry.at(0).find("scope_test.cpp") != std::string::npos);
}

TEST_CASE("cancelling a child spares its parent and siblings, and join waits for its clean-up") {
  story t;
  CHECK(t.run([&] {
    return with_scope([&](scope& s) -> task<> {
      s.launch([&] { return t.note_after(9ms, "sibling"); });
      const heddle::job child = s.launch(
          [&] { return heddle::finally([] { return sleep_for(1h); }, [&] { return t.note_after(3ms, "clean-up"); }); });
      co_await sleep_for(1ms);
      child.cancel();
      co_await child.join();
      t.note("joined");
    });
  }) == "clean-up@4 joined@4 sibling@9");
}

TEST_CASE("a supervisor reports a child's failure and goes on, but its body's failure cancels all") {
  story t;
  CHECK(t.run([&] {
    return with_supervisor([&](scope& s) -> task<> {
      s.launch([&] { return t.note_after(2ms, "sibling"); });
      s.launch([&] { return t.note_after(9ms, "late sibling"); });
      const heddle::job failing = s.launch(fail_after, 1ms, "child");
      co_await failing.join();
      t.note(to_string(failing.state()));
      co_await fail_after(2ms, "body");
    });
  }) == "reported:child@1 failed@1 sibling@2 threw:body@3");
}

TEST_CASE("a failed async fails an ordinary scope, and a body that awaits it is cancelled") {
  story t;
  SUBCASE("awaited") {
    CHECK(t.run([&] {
      return with_scope([&](scope& s) -> task<> {
        try {
          co_await s.async(fail_after, 1ms, "boom");
        } catch (...) {
          t.note("caught");
        }
      });
    }) == "threw:boom@1");
  }
  SUBCASE("not awaited") {
    CHECK(t.run([&] { return with_scope([](scope& s) { s.async(fail_after, 1ms, "boom"); }); }) == "threw:boom@1");
  }
  SUBCASE("awaited under a shield, and thrown only once") {
    CHECK(t.run([&] {
      return with_scope([&](scope& s) -> task<> {
        co_await heddle::non_cancellable([&] { return s.async(fail_after, 1ms, "boom"); });
      });
    }) == "threw:boom@1");
  }
}

TEST_CASE("in a supervisor a failed async goes to whoever awaits it, or else to the handler") {
  story t;
  CHECK(t.run([&] {
    return with_supervisor([&](scope& s) -> task<> {
      const auto awaited = s.async(fail_after, 1ms, "awaited");
      const auto forgotten = s.async(fail_after, 1ms, "forgotten");
      s.async(fail_after, 2ms, "dropped");
      co_await sleep_for(5ms);
      try {
        co_await awaited;
      } catch (const std::runtime_error& error) {
        t.note(error.what());
      }
    });
  }) == "reported:dropped@2 awaited@5 reported:forgotten@5");
}

TEST_CASE("a deferred gives copies to lvalue awaits, moves once, and throws if it was cancelled on its own") {
  heddle::run([] {
    return with_scope([](scope& s) -> task<> {
      auto text = s.async([] { return std::string(long_text); });
      const auto same = text;
      const std::string copied = co_await text;
      const std::string moved = co_await std::move(text);
      CHECK(copied == long_text);
      CHECK(moved == long_text);
      CHECK_THROWS_AS(co_await same, std::logic_error);

      const auto owners = s.async([] { return std::vector<std::unique_ptr<int>>(2); });
      const auto taken = co_await owners;
      CHECK(taken.size() == 2);

      const auto stopped = s.async(value_after, 1h, 1);
      stopped.cancel();
      CHECK_THROWS_AS(co_await stopped, heddle::cancelled_error);
    });
  });
}

TEST_CASE("a child that is cancelled first, or launched into a cancelled scope, never starts") {
  story t;
  CHECK(t.cancel_after(1ms, [&]() -> task<> {
    co_await with_scope([&](scope& s) -> task<> {
      s.launch([&] { t.note("cancelled first"); }).cancel();
      co_await t.insist(2ms, "shield");
      t.note(to_string(s.launch([&t, held = t.watch("callable")] { t.note("too late"); }).state()));
    });
    t.note("scope returned");
  }) == "shield@2 ~callable!@2 cancelled@2 cancelled@2");
}

TEST_CASE("a cancelled body unwinds only after the children that may borrow its locals") {
  story t;
  CHECK(t.cancel_after(1ms, [&] {
    return with_scope([&](scope& s) -> task<> {
      const auto local = t.watch("local");
      s.launch([&] { return t.insist(5ms, "child"); });
      co_await heddle::with_timeout(1h, [&]() -> task<> {
        const auto inner = t.watch("inner");
        co_await t.note_after(3ms, "body goes on");
      });
    });
  }) == "child@5 ~inner!@5 ~local!@5 cancelled@5");
}

TEST_CASE("a cancelled scope returns only if nothing was cut short, and still throws a failure") {
  story t;
  auto outcome_with = [&](const std::function<task<>()>& child) {
    return t.cancel_after(1ms, [&]() -> task<> {
      co_await with_scope([&](scope& s) { s.launch(child); });
      t.note("returned");
    });
  };
  SUBCASE("cut short") {
    CHECK(outcome_with([&] { return t.note_after(5ms, "child"); }) == "cancelled@1");
  }
  SUBCASE("whole") {
    CHECK(outcome_with([&] { return t.insist(5ms, "child"); }) == "child@5 returned@5 completed@5");
  }
  SUBCASE("failed") {
    CHECK(outcome_with([]() -> task<> { co_await heddle::non_cancellable([] { return fail_after(5ms, "boom"); }); }) ==
          "reported:boom@5 failed@5");
  }
}

TEST_CASE("cancellation reaches the bottom of scopes a hundred thousand deep") {
  CHECK(story().cancel_after(1ms, [] { return nest(100'000); }) == "cancelled@1");
}

TEST_CASE("a daemon is cancelled once the body and all other children have ended") {
  story t;
  CHECK(t.run([&]() -> task<> {
    co_await with_scope([&](scope& s) {
      s.launch_daemon([&]() -> task<> {
        const auto local = t.watch("daemon");
        for (;;) co_await t.note_after(2ms, "beat");
      });
      s.launch([&] { return t.note_after(5ms, "worker"); });
    });
    t.note("returned");
  }) == "beat@2 beat@4 worker@5 ~daemon!@5 returned@5");
}

TEST_CASE("start returns once the child is ready, and tells if it never will be") {
  story t;
  SUBCASE("ready") {
    CHECK(t.run([&] {
      return with_scope([&](scope& s) -> task<> {
        auto service = [&](heddle::continuation<int> ready, int port) -> task<> {
          co_await sleep_for(2ms);
          ready.resume(port);
          co_await t.note_after(3ms, "served");
        };
        t.note(std::to_string(co_await s.start<int>(service, 80)));
      });
    }) == "80@2 served@5");
  }
  SUBCASE("a failure before that goes to the starter, and one after it to the handler") {
    CHECK(t.run([&] {
      return with_supervisor([&](scope& s) -> task<> {
        const heddle::job service = co_await s.start([](const heddle::continuation<>& ready) {
          ready.resume();
          return fail_after(1ms, "later");
        });
        co_await s.start([](const heddle::continuation<>& /*ready*/) { return fail_after(2ms, "early"); });
      });
    }) == "reported:later@1 threw:early@2");
  }
  SUBCASE("ends without a word") {
    CHECK_THROWS_AS(heddle::run([] { return with_scope([](scope& s) { return s.start([](auto /*ready*/) {}); }); }),
                    heddle::dropped_continuation);
  }
}

TEST_CASE("the tree of jobs shows what each waits for, and where") {
  story().run([] {
    return with_scope([](scope& s) -> task<> {
      const heddle::job child = s.launch(heddle::named("sleeper"), nest, 1);
      co_await sleep_for(1ms);
      const std::vector<heddle::job_info> jobs = heddle::list_jobs(child);
      child.cancel();
      REQUIRE(jobs.size() == 2);
      CHECK(jobs[0].name == "sleeper");
      CHECK(std::string(jobs[0].waits_for) == "its children");
      CHECK(jobs[1].depth == 1);
      CHECK(std::string(jobs[1].waits_for) == "a timer");
      CHECK(std::string(jobs[1].stack.at(0).function_name()).find("nest") != std::string::npos);
    });
  });
}
