#include <heddle/heddle.hpp>

#include "../../samples/dispatcher/worker_thread.hpp"
#include "conformance.hpp"
#include "hand_cranked_loop.hpp"

#include <doctest/doctest.h>

using namespace heddle;

TEST_CASE("the loop that run makes conforms") {
  conformance::check_hosted(
      [](const conformance::scenario& play) { run([&] { return play(*current_dispatcher()); }); });
}

TEST_CASE("a loop of a group conforms") {
  conformance::check([] {
    const auto group = std::make_shared<loop_group>();
    return std::shared_ptr<dispatcher>(group, &group->next());
  });
}

TEST_CASE("a CPU pool of one conforms") {
  conformance::check([] { return std::make_shared<cpu_pool>(cpu_pool_options{.threads = 1}); });
}

TEST_CASE("a CPU pool of four conforms") {
  conformance::check([] { return std::make_shared<cpu_pool>(cpu_pool_options{.threads = 4}); });
}

TEST_CASE("a CPU pool that polls conforms") {
  conformance::check([] {
    auto pool = std::make_shared<cpu_pool>(cpu_pool_options{.threads = 3});
    REQUIRE(pool->io_poller() != nullptr);
    return pool;
  });
}

TEST_CASE("a blocking pool conforms") {
  conformance::check([] { return std::make_shared<blocking_pool>(blocking_pool_options{.threads = 3}); });
}

TEST_CASE("a blocking pool whose threads retire at once conforms") {
  conformance::check(
      [] { return std::make_shared<blocking_pool>(blocking_pool_options{.threads = 2, .keep_alive{}}); });
}

TEST_CASE("a single thread conforms") {
  conformance::check([] { return std::make_shared<single_thread>("single"); });
}

TEST_CASE("a limited view of a loop conforms") {
  conformance::check([] { return std::make_shared<limited>(loop, 1); });
}

TEST_CASE("a limited view of the CPU pool conforms") {
  conformance::check([] { return std::make_shared<limited>(cpu, 1); });
}

TEST_CASE("a limited view of the blocking pool conforms") {
  conformance::check([] { return std::make_shared<limited>(blocking, 2); });
}

TEST_CASE("a dispatcher on someone else's loop conforms") {
  struct running {
    ~running() {
      done = true;
      cranked.wake();
    }
    hand_cranked_loop cranked;
    std::atomic<bool> done = false;
    std::jthread thread{[this] { cranked.run_until(done); }};
  };
  conformance::check([] {
    const auto made = std::make_shared<running>();
    return std::shared_ptr<dispatcher>(made, &made->cranked);
  });
}

TEST_CASE("the sample's dispatcher conforms") {
  conformance::check([] { return std::make_shared<worker_thread>("sample"); });
}
