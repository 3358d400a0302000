#include "conformance.hpp"

#include <heddle/heddle.hpp>

#include <doctest/doctest.h>

#include <algorithm>
#include <atomic>
#include <numeric>
#include <stdexcept>
#include <thread>
#include <vector>

namespace conformance {
namespace {

using namespace heddle;
using namespace std::chrono_literals;

constexpr context_key<int> ticket{"ticket"};

task<> forever() { co_await sleep_for(std::chrono::hours::max()); }

/// Notes where it is destroyed.
struct witness {
  explicit witness(std::atomic<dispatcher*>& note) : destroyed_on(note) {}
  witness(const witness&) = delete;
  witness& operator=(const witness&) = delete;
  ~witness() { destroyed_on = current_dispatcher(); }
  std::atomic<dispatcher*>& destroyed_on;
};

/// Plain steps, which count their runs and resume a task after the last.
class tally {
 public:
  explicit tally(std::size_t count) : steps(count, step(*this)), left_(count) {}

  struct step final : runnable {
    explicit step(tally& of) : owner(&of) {}
    void run() noexcept override {
      ++runs;
      if (ticket.get() != nullptr) ++owner->saw_context;
      if (--owner->left_ == 0) owner->done.resume();
    }
    tally* owner;
    int runs = 0;
  };

  [[nodiscard]] bool each_ran_once() const {
    return std::all_of(steps.begin(), steps.end(), [](const step& each) { return each.runs == 1; });
  }

  std::vector<step> steps;
  continuation<> done;
  std::atomic<int> saw_context = 0;

 private:
  std::atomic<std::size_t> left_;
};

// Unless said otherwise, these run on the subject.

task<> runs_posted_steps(dispatcher& subject) {
  tally posted(600);
  co_await with_context(ticket(1), [&] {
    return from_callback([&](continuation<> done) {
      posted.done = std::move(done);
      for (runnable& step : posted.steps) subject.post(step);
    });
  });
  CHECK(posted.each_ran_once());
  CHECK(posted.saw_context == 0);
}

task<> takes_posts_from_threads(dispatcher& subject) {
  constexpr std::size_t posters = 3;
  tally posted(3000);
  std::vector<std::jthread> threads;
  co_await from_callback([&](continuation<> done) {
    posted.done = std::move(done);
    for (std::size_t first = 0; first != posters; ++first) {
      threads.emplace_back([&, first] {
        for (std::size_t i = first; i < posted.steps.size(); i += posters) subject.post(posted.steps[i]);
      });
    }
  });
  CHECK(posted.each_ran_once());
}

// Out of line, since a compiler may assume that a function stays on one thread.
[[gnu::noinline]] std::thread::id running_thread() {
  std::thread::id (*volatile ask)() = [] { return std::this_thread::get_id(); };
  return ask();
}

task<> comes_back_from(dispatcher& subject, task<> wait) {
  const std::thread::id before = running_thread();
  co_await with_context(ticket(7), [&]() -> task<> {
    co_await std::move(wait);
    CHECK(*ticket.get() == 7);
  });
  CHECK(current_dispatcher() == &subject);
  if (subject.traits().single_thread) CHECK(running_thread() == before);
}

task<> resumes_on_itself(dispatcher& subject) {
  co_await comes_back_from(subject, []() -> task<> { co_await yield(); }());
  co_await comes_back_from(subject, []() -> task<> { co_await sleep_for(1ms); }());
  for (const role kind : {loop, cpu, blocking}) co_await comes_back_from(subject, with_context(kind, [] {}));
}

task<> resumes_after_foreign_thread(dispatcher& subject) {
  co_await comes_back_from(subject, []() -> task<> {
    std::jthread completer;
    co_await from_callback([&](continuation<> done) { completer = std::jthread([done] { done.resume(); }); });
  }());
}

task<> keeps_order_on_one_thread(dispatcher& subject) {
  if (!subject.traits().single_thread) co_return;
  std::vector<int> expected(300);
  std::iota(expected.begin(), expected.end(), 0);
  std::vector<int> started;
  co_await with_scope([&](scope& s) {
    for (const int number : expected) s.launch([&started, number] { started.push_back(number); });
    // Entering the current dispatcher is no hop, so it lets none of them run.
    s.launch_inline([&] { return with_context(subject, [&] { CHECK(started.empty()); }); });
  });
  CHECK(started == expected);

  std::vector<int> woken;
  bool set_in_time = false;
  const time_point moment = now() + 5ms;
  const auto sleep = [&](int number) -> task<> {
    co_await sleep_until(moment);
    woken.push_back(number);
  };
  co_await with_scope([&](scope& s) {
    for (int number = 0; number != 10; ++number) s.launch(sleep, number);
    s.launch([&] { set_in_time = now() < moment; });
  });
  // A loaded machine may reach the moment first, and a sleep that is already over is only a yield.
  CHECK((!set_in_time || std::is_sorted(woken.begin(), woken.end())));
}

task<> keeps_time(dispatcher& subject) {
  for (const duration span : {duration(400us), duration(1500us), duration(3ms)}) {
    const time_point before = subject.now();
    co_await sleep_for(span);
    CHECK(subject.now() - before >= span);
  }
  CHECK(co_await with_timeout(1h, [] { return 5; }) == 5);

  std::atomic<dispatcher*> unwound_on = nullptr;
  bool timed_out = false;
  try {
    co_await with_timeout(1ms, [&]() -> task<> {
      const witness frame(unwound_on);
      co_await forever();
    });
  } catch (const timeout_error&) {
    timed_out = true;
  }
  CHECK(timed_out);
  CHECK(unwound_on == &subject);
}

task<> fails_a_scope(dispatcher& subject) {
  std::atomic<dispatcher*> unwound_on = nullptr;
  std::string caught;
  try {
    co_await with_scope([&](scope& s) -> task<> {
      co_await s.start([&](continuation<> ready) -> task<> {
        const witness frame(unwound_on);
        ready.resume();
        co_await forever();
      });
      s.launch([] { throw std::runtime_error("broken"); });
    });
  } catch (const std::runtime_error& error) {
    caught = error.what();
  }
  CHECK(caught == "broken");
  CHECK(unwound_on == &subject);
}

task<> shares_its_threads(dispatcher& /*subject*/) {
  co_await with_scope([](scope& s) -> task<> {
    for (int i = 0; i != 2; ++i) {
      s.launch_daemon([]() -> task<> {
        for (;;) co_await yield();
      });
      s.launch_daemon([]() -> task<> {
        for (;;) co_await cancellation_point();
      });
    }
    co_await sleep_for(1ms);
    CHECK(co_await with_context(blocking, [] { return 3; }) == 3);
  });
}

task<int> fibonacci(int n) {
  if (n < 2) co_return n;
  if (n == 7) co_await yield();
  const auto [a, b] = co_await when_all(fibonacci(n - 1), fibonacci(n - 2));
  co_return a + b;
}

task<> forks_and_joins(dispatcher& /*subject*/) { CHECK(co_await fibonacci(15) == 610); }

// The rest run on the host's loop.

task<> knows_the_way_home(dispatcher& subject) {
  dispatcher* const home = subject.traits().is_loop ? &subject : current_dispatcher();
  const auto from_pool = [] { return with_context(cpu, [] { return with_context(loop, current_dispatcher); }); };
  CHECK(co_await with_context(subject, from_pool) == home);
}

task<> survives_cancellation(dispatcher& subject) {
  std::atomic<int> entered = 0;
  std::atomic<int> left = 0;
  const auto visit = [&]() -> task<> {
    ++entered;
    const std::unique_ptr<std::atomic<int>, void (*)(std::atomic<int>*)> leave(&left, [](auto* count) { ++*count; });
    co_await yield();
    co_await sleep_for(1h);
  };
  co_await with_scope([&](scope& s) -> task<> {
    for (int round = 0; round != 200; ++round) {
      const job child =
          round % 2 == 0 ? s.launch(subject, visit) : s.launch([&] { return with_context(subject, visit); });
      for (int wait = 0; wait != round % 7; ++wait) co_await yield();
      child.cancel();
    }
  });
  CHECK(entered == left);
}

struct rule {
  const char* name;
  task<> (*check)(dispatcher&);
  bool on_subject = true;
  bool needs_real_time = false;
};

constexpr rule rules[] = {
    {"it runs each posted step once, outside any task's context", runs_posted_steps},
    {"it takes posts from several threads at once", takes_posts_from_threads, true, true},
    {"a task is back on it after every await", resumes_on_itself},
    {"a task is back on it after another thread completes its wait", resumes_after_foreign_thread, true, true},
    {"on one thread, launches and equal deadlines keep their order", keeps_order_on_one_thread},
    {"its timers are never early, and can be stopped", keeps_time},
    {"a failure unwinds a sibling on it", fails_a_scope},
    {"jobs that never wait keep out neither timers nor other threads", shares_its_threads, true, true},
    {"it runs a tree of when_all", forks_and_joins},
    {"from a pool, loop is the loop that the work came from", knows_the_way_home, false},
    {"jobs can be cancelled at any moment on their way to it", survives_cancellation, false},
};

}  // namespace

void check_hosted(const host& run_scenario, options given) {
  for (const rule& each : rules) {
    if (each.needs_real_time && !given.real_time) continue;
    SUBCASE(each.name) {
      run_scenario([&](dispatcher& subject) {
        return each.on_subject ? with_context(subject, [&] { return each.check(subject); }) : each.check(subject);
      });
    }
  }
  SUBCASE("it can be destroyed as soon as its last job has ended") {
    int visits = 0;
    const auto visit = [&] { return with_context(cpu, [&] { ++visits; }); };
    for (int round = 0; round != 10; ++round) {
      run_scenario([&](dispatcher& subject) { return with_context(subject, visit); });
    }
    CHECK(visits == 10);
  }
}

void check(const factory& make) {
  check_hosted([&](const scenario& play) {
    run([&]() -> task<> {
      const std::shared_ptr<dispatcher> subject = make();
      co_await play(*subject);
    });
  });
}

}  // namespace conformance
