#include "story.hpp"
#include "thread_latch.hpp"

#include <thread>

using heddle::with_context;

namespace {

constexpr heddle::context_key<int> number_key{"number", heddle::logged};
constexpr heddle::context_key<std::string> user{"user"};

std::string seen() {
  return (number_key.get() != nullptr ? std::to_string(*number_key.get()) : "-") +
         (user.get() != nullptr ? *user.get() : "-");
}

}  // namespace

TEST_CASE("children inherit their scope's context, and a block changes it for itself alone") {
  story t;
  CHECK(t.run([&]() -> task<> {
    co_await with_context(number_key(0) + user("a") + number_key(1), [&] {
      return heddle::with_scope([&](scope& s) -> task<> {
        co_await with_context(user("b"), [&] {
          t.note(seen());
          s.launch([&] { t.note(seen()); });
          s.launch(number_key(2), [&] { t.note(seen()); });
        });
        t.note(seen());
      });
    });
    t.note(seen());
  }) == "1b@0 1a@0 1a@0 2a@0 --@0");
  CHECK(seen() == "--");
}

TEST_CASE("a captured context keeps its values after their blocks have ended") {
  const heddle::context captured = heddle::run([] {
    return with_context(number_key(1) + user("a"),
                        [] { return with_context(number_key(2), [] { return heddle::current_context().values(); }); });
  });
  CHECK(*number_key.get(captured) == 2);
  CHECK(heddle::run([&] { return with_context(captured, seen); }) == "2a");
}

TEST_CASE("listing a context leaves out hidden values, and only marked keys can be shown") {
  std::string shown;
  heddle::run([&] {
    return with_context(number_key(1) + user("secret") + number_key(2), [&] {
      heddle::for_each_context_value(
          [](void* out, const heddle::any_context_key& key, const void* value) {
            if (key.format() != nullptr) key.format()(*static_cast<std::string*>(out), value);
          },
          &shown);
    });
  });
  CHECK(shown == "2");
}

TEST_CASE("a coroutine reads the right context before and after it moves to another thread") {
  heddle::run([] {
    return heddle::when_all(std::vector{1, 2, 3, 4, 5, 6, 7, 8}, [](int id) {
      return with_context(heddle::cpu + number_key(id), [id]() -> task<> {
        for (int round = 0; round < 200; ++round) {
          if (*number_key.get() != id) FAIL("before");
          co_await with_context(heddle::blocking, [] {});
          if (*number_key.get() != id) FAIL("after");
        }
      });
    });
  });
}

TEST_CASE("naming the current dispatcher makes no hop, and from a pool, loop is where the work came from") {
  const auto home = std::this_thread::get_id();
  bool queued_ran = false;
  heddle::run([&] {
    return heddle::with_scope([&](scope& s) -> task<> {
      s.launch([&] { queued_ran = true; });
      co_await with_context(heddle::loop, [] {});
      CHECK_FALSE(queued_ran);
      const auto back = co_await with_context(heddle::cpu, [&] {
        CHECK(std::this_thread::get_id() != home);
        return with_context(heddle::loop, std::this_thread::get_id);
      });
      CHECK(back == home);
      CHECK(std::this_thread::get_id() == home);
    });
  });
}

TEST_CASE("cancelled frames die on their own dispatcher, with their own context") {
  std::string trail;
  auto leave_trace = [&](void* /*unused*/) { trail += heddle::thread_name().substr(0, 10) + ":" + seen() + " "; };
  using tracer = std::unique_ptr<void, decltype(leave_trace)>;
  heddle::run([&] {
    return heddle::with_scope([&](scope& s) {
      s.launch(number_key(1), [&]() -> task<> {
        const tracer outer(&trail, leave_trace);
        co_await with_context(heddle::cpu + number_key(2), [&]() -> task<> {
          const tracer inner(&trail, leave_trace);
          heddle::current_job().cancel();
          co_await sleep_for(1h);
        });
      });
    });
  });
  CHECK(trail == "heddle-cpu:2- " + heddle::thread_name().substr(0, 10) + ":1- ");
}

TEST_CASE("a cancelled job waits for a blocking call that has started, and gets its result") {
  thread_latch cancelled(1);
  const int result = heddle::run([&] {
    return heddle::with_scope([&](scope& s) -> task<int> {
      heddle::deferred<int> child;
      co_await heddle::from_callback([&](const heddle::continuation<>& started) {
        child = s.async([&, started] {
          return with_context(heddle::blocking, [&] {
            started.resume();
            cancelled.wait();
            return 7;
          });
        });
      });
      child.cancel();
      cancelled.count_down();
      co_return co_await child;
    });
  });
  CHECK(result == 7);
}

TEST_CASE("a values block changes the values for plain code, and never the dispatcher") {
  story t;
  CHECK(t.run([&]() -> task<> {
    const heddle::dispatcher* before = heddle::current_dispatcher();
    co_await with_context(user("a"), [&] {
      {
        const heddle::values_block inside(heddle::cpu + number_key(7));
        t.note(seen());
        CHECK(heddle::current_dispatcher() == before);
      }
      t.note(seen());
    });
  }) == "7a@0 -a@0");
}
