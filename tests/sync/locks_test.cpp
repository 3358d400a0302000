#include "story.hpp"
#include "trials.hpp"

#include <heddle/sync/condition_variable.hpp>
#include <heddle/sync/event.hpp>
#include <heddle/sync/latch.hpp>
#include <heddle/sync/mutex.hpp>
#include <heddle/sync/semaphore.hpp>
#include <heddle/time.hpp>

#include <doctest/doctest.h>

#include <string>

using namespace heddle;
using namespace std::chrono_literals;
using testing::check;
using testing::simulation;

namespace {

/// Counts the tasks inside a section, however they leave it.
class visit {
 public:
  explicit visit(int& inside) : inside_(++inside) {}
  visit(const visit&) = delete;
  visit& operator=(const visit&) = delete;
  ~visit() { --inside_; }

 private:
  int& inside_;
};

}  // namespace

TEST_CASE("a mutex goes to its waiters in order, and nobody overtakes them") {
  mutex lock;
  std::string order;
  simulation sim;
  auto first = lock.try_lock();
  auto append = [&](char name) -> task<> {
    const auto guard = co_await lock.lock();
    order += name;
  };
  sim.launch(append, 'a');
  const job cancelled = sim.launch(append, 'b');
  sim.launch(append, 'c');
  sim.run_until_idle();
  cancelled.cancel();
  first->unlock();
  CHECK_FALSE(first->owns_lock());
  CHECK_FALSE(lock.try_lock());
  sim.run_until_idle();
  CHECK(order == "ac");
  CHECK(lock.try_lock());
}

TEST_CASE("assigning to a guard lets go of what it held") {
  mutex one;
  mutex other;
  lock_guard guard = *one.try_lock();
  guard = *other.try_lock();
  CHECK(one.try_lock());
  CHECK_FALSE(other.try_lock());
}

TEST_CASE("readers share a lock, wait behind a writer, and go on if that writer is cancelled") {
  shared_mutex lock;
  simulation sim;
  const auto reading = lock.try_lock_shared();
  CHECK(lock.try_lock_shared());
  CHECK_FALSE(lock.try_lock());
  const job writer = sim.launch([&] { return lock.lock(); });
  const job reader = sim.launch([&] { return lock.lock_shared(); });
  sim.run_until_idle();
  CHECK_FALSE(reader.done());
  writer.cancel();
  sim.run_until_idle();
  CHECK(reader.state() == job_state::completed);
}

TEST_CASE("a semaphore serves a large request before later small ones, and all at once") {
  semaphore slots(1);
  simulation sim;
  auto use_up = [&](int count) -> task<> { (co_await slots.acquire(count)).forget(); };
  const job large = sim.launch(use_up, 3);
  const job small = sim.launch(use_up, 1);
  sim.run_until_idle();
  CHECK_FALSE(slots.try_acquire());
  slots.release();
  sim.run_until_idle();
  CHECK(slots.available() == 2);
  slots.release();
  sim.run_until_idle();
  CHECK((large.done() && !small.done()));
  slots.release(2);
  sim.run_until_idle();
  CHECK(small.done());
  CHECK(slots.available() == 1);
}

TEST_CASE("counts that make no sense are refused") {
  CHECK_THROWS_AS(semaphore(-1), std::invalid_argument);
  semaphore slots(1);
  CHECK_THROWS_AS(static_cast<void>(slots.acquire(-1)), std::invalid_argument);
  CHECK_THROWS_AS(slots.release(-1), std::invalid_argument);
  CHECK_THROWS_AS(slots.release(unlimited), std::overflow_error);
  CHECK(slots.available() == 1);

  CHECK_THROWS_AS(latch(-1), std::invalid_argument);
  latch pending(1);
  CHECK_THROWS_AS(pending.count_down(2), std::invalid_argument);
  CHECK_THROWS_AS(pending.count_down(-1), std::invalid_argument);
  CHECK(pending.count() == 1);
}

TEST_CASE("a semaphore leaves room for the permits that are lent out") {
  semaphore slots(unlimited);
  auto lent = slots.try_acquire();
  CHECK_THROWS_AS(slots.release(), std::overflow_error);
  lent->forget();
  slots.release();
  CHECK(slots.available() == unlimited);
}

TEST_CASE("destroying what a task waits on, or a lock that is held, stops the program with advice") {
  const std::string waited_on = last_words([] {
    simulation sim;
    channel<int> numbers;
    sim.launch([&] { return numbers.receive(); });
    sim.run_until_idle();
  });
  CHECK(waited_on.starts_with("heddle: a channel was destroyed while a task waits on it: declare it"));
  const std::string held = last_words([] {
    std::optional<lock_guard> guard;
    mutex lock;
    guard = lock.try_lock();
  });
  CHECK(held.starts_with("heddle: a mutex was destroyed while it is in use: declare it"));
}

TEST_CASE("an event wakes all its waiters, even if it is reset at once") {
  event ready;
  simulation sim;
  const auto wait = [&] { return ready.wait(); };
  const job one = sim.launch(wait);
  const job other = sim.launch(cpu, wait);
  sim.run_until_idle();
  CHECK_FALSE(one.done());
  ready.set();
  ready.set();
  CHECK(ready.is_set());
  ready.reset();
  const job late = sim.launch(wait);
  sim.run_until_idle();
  CHECK((one.done() && other.done() && !late.done()));
}

TEST_CASE("a cancelled job stops at a lock that is free") {
  mutex lock;
  bool entered = false;
  simulation sim;
  sim.launch([&]() -> task<> {
    current_job().cancel();
    const auto guard = co_await lock.lock();
    entered = true;
  });
  sim.run_until_idle();
  CHECK_FALSE(entered);
}

TEST_CASE("a cancelled condition wait takes its lock back first, and passes on its notification") {
  mutex lock;
  condition_variable changed;
  simulation sim;
  auto wait = [&]() -> task<> {
    auto guard = co_await lock.lock();
    const std::shared_ptr<void> on_exit(nullptr, [&](void*) { CHECK(guard.owns_lock()); });
    co_await changed.wait(guard);
  };
  const job first = sim.launch(wait);
  const job second = sim.launch(wait);
  const job third = sim.launch(wait);
  sim.run_until_idle();

  auto held = lock.try_lock();
  changed.notify_one();
  first.cancel();
  sim.run_until_idle();
  CHECK_FALSE(first.done());
  held.reset();
  sim.run_until_idle();
  CHECK(first.state() == job_state::cancelled);
  CHECK(second.state() == job_state::completed);
  CHECK_FALSE(third.done());
  changed.notify_all();
  sim.run_until_idle();
  CHECK(third.done());
}

TEST_CASE("a cancelled scope's body does not keep the lock from a child that waits on the same condition") {
  mutex lock;
  condition_variable changed;
  simulation sim;
  auto wait = [&]() -> task<> {
    auto guard = co_await lock.lock();
    co_await changed.wait(guard, [] { return false; });
  };

  bool cancel_first = false;
  SUBCASE("cancelled before it waits") { cancel_first = true; }
  SUBCASE("cancelled once it is notified") { cancel_first = false; }

  const job host = sim.launch([&] {
    return with_scope([&](scope& s) -> task<> {
      auto guard = co_await lock.lock();
      s.launch(wait);
      co_await changed.wait(guard);
      if (cancel_first) current_job().cancel();
      co_await changed.wait(guard, [] { return false; });
    });
  });
  sim.run_until_idle();
  changed.notify_one();
  if (!cancel_first) host.cancel();
  sim.run_until_idle();
  CHECK(host.state() == job_state::cancelled);
}

TEST_CASE("a condition wait that times out holds the lock, of whichever kind it was") {
  shared_mutex lock;
  condition_variable changed;
  testing::run([&]() -> task<> {
    auto guard = co_await lock.lock_shared();
    CHECK(co_await trials::throws<timeout_error>(with_timeout(1s, [&] { return changed.wait(guard); })));
    CHECK(lock.try_lock_shared());
    CHECK_FALSE(lock.try_lock());
    guard.unlock();
    CHECK(co_await trials::throws<std::logic_error>(changed.wait(guard)));
  });
}

TEST_CASE("under any order and any cancellation, a mutex admits one and is left free") {
  const auto test = [](simulation& sim) {
    mutex lock;
    int inside = 0;
    auto enter = [&]() -> task<> {
      const auto guard = co_await lock.lock();
      const visit counted(inside);
      co_await yield();
      check(inside == 1);
    };
    sim.run([&] { return trials::spread(enter, enter, enter); });
    check(lock.try_lock().has_value());
  };
  trials::try_everything(test, true);
}

TEST_CASE("under any order and any cancellation, a writer is alone and the lock is left free") {
  const auto test = [](simulation& sim) {
    shared_mutex lock;
    int readers = 0;
    int writers = 0;
    auto read = [&]() -> task<> {
      const auto guard = co_await lock.lock_shared();
      const visit counted(readers);
      co_await yield();
      check(writers == 0);
    };
    auto write = [&]() -> task<> {
      const auto guard = co_await lock.lock();
      const visit counted(writers);
      co_await yield();
      check(writers == 1 && readers == 0);
    };
    sim.run([&] { return trials::spread(read, write, read, write); });
    check(lock.try_lock().has_value());
  };
  trials::try_everything(test, true);
}

TEST_CASE("under any order and any cancellation, a semaphore gets all its permits back") {
  const auto test = [](simulation& sim) {
    semaphore slots(3);
    const auto taking = [&](int count) {
      return [&, count]() -> task<> {
        const auto permit = co_await slots.acquire(count);
        co_await yield();
        check(slots.available() >= 0 && slots.available() <= 3 - count);
      };
    };
    sim.run([&] { return trials::spread(taking(2), taking(3), taking(1), taking(1)); });
    check(slots.available() == 3);
  };
  trials::try_everything(test, true);
}

TEST_CASE("under any order and any cancellation, nobody passes a latch or an event early") {
  trials::try_everything([](simulation& sim) {
    latch arrived(2);
    event opened;
    int passed = 0;
    auto guest = [&]() -> task<> {
      arrived.count_down();
      co_await opened.wait();
      check(arrived.count() == 0);
      ++passed;
    };
    auto host = [&]() -> task<> {
      co_await arrived.wait();
      opened.set();
    };
    sim.run([&] { return trials::spread(host, guest, guest); });
    check(sim.injected() || passed == 2);
  });
}

TEST_CASE("under any order and any cancellation, no notification is lost while a task wants one") {
  const auto test = [](simulation& sim) {
    mutex lock;
    condition_variable changed;
    int tokens = 0;
    int waiting = 0;
    auto consume = [&]() -> task<> {
      auto guard = co_await lock.lock();
      const visit counted(waiting);
      co_await changed.wait(guard, [&] { return tokens > 0; });
      check(guard.owns_lock());
      --tokens;
    };
    for (int i = 0; i < 3; ++i) sim.launch(consume);
    sim.launch([&]() -> task<> {
      const auto guard = co_await lock.lock();
      ++tokens;
      changed.notify_one();
    });
    sim.run_until_idle();
    const bool lost = tokens > 0 && waiting > 0;
    sim.finish();
    check(!lost, "a token does not lie beside a waiter");
    check(lock.try_lock().has_value());
  };
  trials::try_everything(test);
}
