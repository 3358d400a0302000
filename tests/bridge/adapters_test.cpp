#include "story.hpp"
#include "thread_latch.hpp"

#include <heddle/bridge/blocking_call.hpp>
#include <heddle/bridge/c_callback.hpp>
#include <heddle/bridge/future.hpp>

#include <condition_variable>
#include <thread>

using heddle::from_c_callback;

namespace {

/// A C library with one lookup under way at a time.
using lookup_callback = void (*)(int status, const char* text, void* user_data);
struct lookup_library {
  void begin(lookup_callback function, void* user_data) {
    callback = function;
    data = user_data;
  }
  lookup_callback callback = nullptr;
  void* data = nullptr;
};

task<std::string> lookup(lookup_library& library) {
  return from_c_callback<lookup_callback>(
      [&library](auto callback, void* user_data) { library.begin(callback, user_data); },
      [](int status, const char* text) { return status == 0 ? std::string(text) : throw std::runtime_error(text); });
}

}  // namespace

TEST_CASE("a C callback's arguments are the result, even if it comes before start returns") {
  heddle::run([]() -> task<> {
    co_await from_c_callback<void(void*)>([](auto callback, void* data) { callback(data); });
    const int one = co_await from_c_callback<void(void*, int)>([](auto callback, void* data) { callback(data, 1); });
    const auto two =
        co_await from_c_callback<void(int, void*, char)>([](auto callback, void* data) { callback(2, data, 'x'); });
    CHECK(one == 1);
    CHECK(two == std::tuple(2, 'x'));
  });
}

TEST_CASE("a C callback may come from another thread, twice, and after its wait, without reaching a later one") {
  story t;
  lookup_library library;
  CHECK(t.run([&] {
    return heddle::with_scope([&](scope& s) -> task<> {
      s.launch([&]() -> task<> {
        t.note(co_await lookup(library));
        t.note(co_await lookup(library));
      });
      co_await sleep_for(1ms);
      const lookup_library first = library;
      std::jthread([&] {
        first.callback(0, "first", first.data);
        first.callback(0, "again", first.data);
      }).join();
      co_await sleep_for(1ms);
      first.callback(0, "stale", first.data);
      library.callback(1, "refused", library.data);
    });
  }) == "first@1 threw:refused@2");
  library.callback(0, "late", library.data);
}

TEST_CASE("a cancelled wait for a C callback that never comes ends if its hook says so, or if it abandons") {
  SUBCASE("the hook") {
    CHECK(story().cancel_after(1ms, [] {
      return from_c_callback<void(void*)>([](auto /*callback*/, void* /*data*/) { return [] { return true; }; });
    }) == "cancelled@1");
  }
  SUBCASE("abandoning") {
    CHECK(story().cancel_after(1ms, [] {
      return from_c_callback<void(void*)>(heddle::abandon_on_cancel, [](auto /*callback*/, void* /*data*/) {});
    }) == "cancelled@1");
  }
}

TEST_CASE("a blocking call is asked to stop, and what it then throws counts as the cancellation") {
  thread_latch started(1);
  std::mutex mutex;
  std::condition_variable_any never_notified;
  auto wait_for_stop = [&](const std::stop_token& stop) -> int {
    std::unique_lock held(mutex);
    started.count_down();
    never_notified.wait(held, stop, [] { return false; });
    throw std::runtime_error("interrupted");
  };
  heddle::runtime runtime;
  heddle::owned_scope background(runtime);
  std::future<int> result = heddle::launch_future(background, [&] { return heddle::call_blocking(wait_for_stop); });
  started.wait();
  runtime.shutdown();
  CHECK_THROWS_AS(result.get(), heddle::cancelled_error);
}

TEST_CASE("plain code gets a task's result or failure through a future") {
  heddle::runtime runtime;
  heddle::owned_scope background(runtime);
  std::future<int> answer = heddle::launch_future(background, [] { return value_after(1ms, 42); });
  CHECK(answer.get() == 42);
  CHECK(*heddle::launch_future(background, heddle::cpu, [] { return std::make_unique<int>(1); }).get() == 1);
  std::future<int> failed = heddle::launch_future(background, [] { return fail_after(0ms, "boom"); });
  failed.wait();
  // First, as the race detector cannot see the count that keeps an exception alive for two threads.
  runtime.shutdown();
  CHECK_THROWS_WITH(failed.get(), "boom");
}

TEST_CASE("a completion callback is called once, however the job ends, and even if it never starts") {
  story t;
  auto done = [&](heddle::outcome<int> ended) {
    t.note(ended.completed() ? std::to_string(ended.value()) : ended.failed() ? "failed" : "cancelled");
  };
  CHECK(t.run([&] {
    return heddle::with_scope([&](scope& s) -> task<> {
      heddle::launch_then(s, [] { return 0; }, done).cancel();
      heddle::launch_then(s, [] { return value_after(1ms, 7); }, done);
      heddle::launch_then(s, [] { return fail_after(2ms, "boom"); }, done);
      const heddle::job slow = heddle::launch_then(s, [] { return value_after(1h, 0); }, done);
      co_await sleep_for(3ms);
      slow.cancel();
    });
  }) == "cancelled@0 7@1 failed@2 cancelled@3");
}

TEST_CASE("a task awaits a future, and a timeout leaves that future as it was") {
  heddle::run([]() -> task<> {
    std::promise<std::string> promise;
    std::future<std::string> future = promise.get_future();
    CHECK_THROWS_AS(co_await heddle::with_timeout(1ms, [&] { return heddle::from_future(future); }),
                    heddle::timeout_error);
    const std::jthread keeper([&] { promise.set_value("kept"); });
    const std::string kept = co_await heddle::from_future(future.share());
    CHECK(kept == "kept");

    const std::string where = co_await heddle::from_future(std::async(std::launch::deferred, heddle::thread_name));
    CHECK(where.starts_with("heddle-block-"));
    CHECK_THROWS_AS(co_await heddle::from_future(std::future<void>()), std::future_error);
  });
}
