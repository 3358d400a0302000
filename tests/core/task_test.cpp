#include "story.hpp"

#include <coroutine>
#include <memory>
#include <thread>

namespace {

task<int> ready(int value) { co_return value; }

task<int> depth(int levels, bool sleeps, int& destroyed) {
  auto count = [](int* counter) { ++*counter; };
  const std::unique_ptr<int, decltype(count)> alive(&destroyed);
  if (levels > 0) co_return 1 + co_await depth(levels - 1, sleeps, destroyed);
  if (sleeps) co_await sleep_for(1h);
  co_return 0;
}

/// Another library's awaitable, which resumes on a thread of its own.
struct on_new_thread {
  static bool await_ready() { return false; }
  void await_suspend(std::coroutine_handle<> waiting) const {
    *thread = std::thread([waiting] { waiting.resume(); });
  }
  [[nodiscard]] int await_resume() const { return value != 0 ? value : throw std::runtime_error("zero"); }

  std::thread* thread;
  int value;
};

struct parked {
  static bool await_ready() { return false; }
  void await_suspend(std::coroutine_handle<> waiting) const { *slot = waiting; }
  static void await_resume() {}

  std::coroutine_handle<>* slot;
};

struct through_operator {
  auto operator co_await() const {
    struct declines : std::suspend_always {
      static bool await_suspend(std::coroutine_handle<> /*waiting*/) { return false; }
      static std::string await_resume() { return "declined"; }
    };
    return declines{};
  }
};

}  // namespace

static_assert(!std::is_copy_constructible_v<task<int>> && std::is_nothrow_move_constructible_v<task<int>>);

TEST_CASE("a task does nothing until it is awaited, and can be awaited once") {
  story t;
  auto work = [&](story::witness /*parameter*/) -> task<> {
    t.note("ran");
    co_return;
  };
  CHECK(t.run([&]() -> task<> {
    {
      const task<> dropped = work(t.watch("dropped"));
    }
    task<> kept = work(t.watch("kept"));
    t.note("made");
    co_await kept;
    co_await kept;
  }) == "~dropped@0 made@0 ran@0 ~kept@0 threw:heddle: this task was already awaited or moved from: call the coroutine "
        "again@0");
}

TEST_CASE("a result may be a reference, move-only, or without a default constructor") {
  struct no_default {
    explicit no_default(int from) : value(from) {}
    int value;
  };
  int target = 0;
  CHECK(&heddle::run([&]() -> task<int&> { co_return target; }) == &target);
  CHECK(*heddle::run([]() -> task<std::unique_ptr<int>> { co_return std::make_unique<int>(3); }) == 3);
  CHECK(heddle::run([]() -> task<no_default> { co_return no_default(4); }).value == 4);
  CHECK(heddle::run([]() -> task<std::vector<int>> { co_return {1, 2}; }).size() == 2);
  CHECK(heddle::run([] { return 5; }) == 5);
}

TEST_CASE("awaiting a task is a call: nothing queued runs first, and exceptions pass through") {
  story t;
  CHECK(t.run([&] {
    return heddle::with_scope([&](scope& s) -> task<> {
      s.launch([&] { t.note("queued"); });
      const heddle::job self = heddle::current_job();
      co_await [&]() -> task<> {
        t.note(heddle::current_job() == self ? "same job" : "other job");
        co_return;
      }();
      try {
        co_await []() -> task<> { co_return throw std::runtime_error("inner"); }();
      } catch (const std::runtime_error& error) {
        t.note(error.what());
      }
    });
  }) == "same job@0 inner@0 queued@0");
}

TEST_CASE("a failed task's locals and parameters are destroyed as if by the exception") {
  story t;
  auto work = [&](story::witness /*parameter*/) -> task<> {
    const auto local = t.watch("local");
    co_await fail_after(1ms, "boom");
  };
  CHECK(t.run([&] { return work(t.watch("parameter")); }) == "~local!@1 ~parameter!@1 threw:boom@1");
}

TEST_CASE("ten million awaits that complete at once do not grow the stack") {
  CHECK(heddle::run([]() -> task<int> {
          int sum = 0;
          for (int i = 0; i < 10'000'000; ++i) sum += co_await ready(1);
          co_return sum;
        }) == 10'000'000);
}

TEST_CASE("a chain a million deep returns, and is cancelled, on a bounded stack") {
  int destroyed = 0;
  CHECK(heddle::run([&] { return depth(1'000'000, false, destroyed); }) == 1'000'000);
  destroyed = 0;
  CHECK(story().cancel_after(1ms, [&]() -> task<> { co_await depth(1'000'000, true, destroyed); }) == "cancelled@1");
  CHECK(destroyed == 1'000'001);
}

TEST_CASE("after another library's awaitable, the task is back on its own thread") {
  heddle::run([]() -> task<> {
    const auto home = std::this_thread::get_id();
    std::thread foreign;
    const int value = co_await on_new_thread{&foreign, 7};
    CHECK(value == 7);
    CHECK(std::this_thread::get_id() == home);
    foreign.join();

    CHECK_THROWS_WITH(co_await on_new_thread({&foreign, 0}), "zero");
    CHECK(std::this_thread::get_id() == home);
    foreign.join();

    co_await std::suspend_never{};
    const std::string text = co_await through_operator{};
    CHECK(text == "declined");
  });
}

TEST_CASE("another library's awaitable runs to its end in a cancelled job, which stops at its next wait") {
  story t;
  std::coroutine_handle<> slot;
  CHECK(t.run([&] {
    return heddle::with_scope([&](scope& s) -> task<> {
      const heddle::job child = s.launch([&]() -> task<> {
        const auto local = t.watch("local");
        co_await parked{&slot};
        t.note("resumed");
        co_await t.note_after(1ms, "too far");
      });
      co_await sleep_for(1ms);
      child.cancel();
      co_await sleep_for(4ms);
      slot.resume();
    });
  }) == "resumed@5 ~local!@5");
}

TEST_CASE("a job whose operations are always ready still lets timers and other jobs run") {
  bool fired = false;
  heddle::run([&] {
    return heddle::with_scope([&](scope& s) -> task<> {
      heddle::set_timeout(s, 1ms, [&] { fired = true; });
      while (!fired) co_await heddle::cancellation_point();
    });
  });
  CHECK(fired);
}

TEST_CASE("run inside a task is an error") {
  CHECK_THROWS_AS(heddle::run([] { heddle::run([] {}); }), std::logic_error);
}
