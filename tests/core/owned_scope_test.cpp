#include "story.hpp"
#include "thread_latch.hpp"

#include <heddle/job_tree.hpp>

#include <atomic>
#include <memory>
#include <thread>

using heddle::owned_scope;

namespace {
constexpr heddle::context_key<int> inherited_number{"number"};
}

TEST_CASE("an owned scope's jobs take its context, outlive their launcher, and fail alone") {
  story t;
  CHECK(t.run([&]() -> task<> {
    owned_scope background(inherited_number(1));
    co_await heddle::with_context(inherited_number(2), [&] {
      return heddle::with_timeout(1ms, [&] {
        background.launch(fail_after, 2ms, "boom");
        background.launch([&] {
          CHECK(heddle::current_deadline() == heddle::never);
          return t.note_after(5ms, std::to_string(*inherited_number.get()));
        });
      });
    });
    co_await background.drain();
    t.note("drained");
  }) == "reported:boom@2 1@5 drained@5");
}

TEST_CASE("close cancels and waits, even in a cancelled job, and launching after it is an error") {
  story t;
  CHECK(t.cancel_after(2ms, [&]() -> task<> {
    owned_scope background;
    background.launch(
        [&] { return heddle::finally([] { return sleep_for(1h); }, [&] { return t.note_after(4ms, "clean-up"); }); });
    co_await sleep_for(1ms);
    co_await background.close();
    CHECK_THROWS_AS(background.launch([] {}), heddle::closed_error);
  }) == "clean-up@5 completed@5");
}

TEST_CASE("plain threads launch into an owned scope, and shutdown cancels what is left") {
  heddle::runtime runtime;
  owned_scope background(runtime, heddle::cpu);
  thread_latch started(2);
  std::atomic<int> cleaned = 0;
  auto launch = [&] {
    background.launch([&] {
      started.count_down();
      return heddle::finally([] { return sleep_for(1h); }, [&] { ++cleaned; });
    });
  };
  std::jthread{launch}.join();
  launch();
  started.wait();
  runtime.shutdown();
  CHECK(cleaned == 2);
  CHECK_THROWS_AS(launch(), heddle::closed_error);
  CHECK_THROWS_AS(owned_scope{runtime}, heddle::closed_error);
}

TEST_CASE("the last job to end may destroy the object that holds its scope, from any thread") {
  struct service {
    service(heddle::runtime& runtime, thread_latch& gone) : tasks(runtime, heddle::cpu), destroyed(gone) {}
    service(const service&) = delete;
    service& operator=(const service&) = delete;
    ~service() { destroyed.count_down(); }
    owned_scope tasks;
    thread_latch& destroyed;
  };
  constexpr int rounds = 2000;
  thread_latch destroyed(rounds);
  heddle::runtime runtime;
  for (int round = 0; round < rounds; ++round) {
    const auto object = std::make_shared<service>(runtime, destroyed);
    object->tasks.launch([object] {});
    object->tasks.launch([](std::shared_ptr<service> /*self*/) -> task<> { co_await heddle::yield(); }, object);
  }
  destroyed.wait();
  CHECK(destroyed.try_wait());
}

TEST_CASE("destroying an owned scope with a job alive stops the program and names the job") {
  const std::string words = last_words([] {
    heddle::run([]() -> task<> {
      owned_scope background;
      background.launch(heddle::named("straggler"), [] { return sleep_for(1h); });
      co_await heddle::yield();
    });
  });
  CHECK(words.find("straggler: suspended, waits for a timer") != std::string::npos);
}

TEST_CASE("a job that has ended takes no memory in its owned scope") {
  heddle::run([]() -> task<> {
    owned_scope background;
    for (int i = 0; i < 100; ++i) co_await background.launch([] {}).join();
    CHECK(heddle::list_jobs(background.lifetime()).size() == 1);
  });
}
