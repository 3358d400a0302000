// Real threads, with timeouts and cancellations racing against every operation.

#include "trials.hpp"

#include <heddle/heddle.hpp>

#include <doctest/doctest.h>

#include <thread>

using namespace heddle;
using namespace std::chrono_literals;
using trials::box;
using trials::worker;

namespace {

/// Runs `work` until one run completes. A job on the other dispatcher cancels each run after a varying while, and every
/// other run has a timeout too.
task<> harass(worker work, role where) {
  for (unsigned round = 0;; ++round) {
    job run;
    bool finished = false;
    auto attempt = [&]() -> task<> {
      if (round % 2 == 0) {
        co_await work();
      } else if (co_await trials::throws<timeout_error>(with_timeout(100us, work))) {
        co_return;
      }
      finished = true;
    };
    auto cancel_soon = [&]() -> task<> {
      for (unsigned i = round * 37 % 200; i != 0 && !run.done(); --i) co_await yield();
      // Some runs are left to their timeout.
      if (round % 8 != 1) run.cancel();
    };
    co_await with_scope([&](scope& s) {
      run = s.launch(where, attempt);
      s.launch(where == loop ? cpu : loop, cancel_soon);
    });
    if (finished) break;
  }
}

/// Harasses each worker, on the loop and on a pool of two threads by turns.
void storm(const std::vector<worker>& workers) {
  run({.cpu_threads = 2}, [&] {
    return with_scope([&](scope& s) {
      for (std::size_t i = 0; i < workers.size(); ++i) s.launch(harass, workers[i], i % 2 == 0 ? loop : cpu);
    });
  });
}

constexpr std::size_t rounds = 2000;

/// A worker that calls `step(i)` for each `i` of `rounds` from `first`, going on where it was when it is run again.
worker repeating(std::function<task<>(std::size_t)> step, std::size_t first = 0) {
  return [step, first, next = std::make_shared<std::size_t>(first)]() -> task<> {
    for (; *next < first + rounds; ++*next) co_await step(*next);
  };
}

}  // namespace

TEST_CASE("across threads, each item of a channel arrives exactly once") {
  for (const std::ptrdiff_t capacity : std::vector<std::ptrdiff_t>{0, 2, 32, unlimited}) {
    channel<box> boxes(capacity);
    trials::ledger items(2 * rounds);
    auto send = [&](std::size_t i) -> task<> {
      if (i % 3 != 0 || !boxes.try_send(std::move(items.unsent[i]))) co_await boxes.send(std::move(items.unsent[i]));
    };
    auto receive = [&](std::size_t i) -> task<> {
      std::optional<box> item = i % 3 == 0 ? boxes.try_receive() : std::nullopt;
      if (!item) item = co_await boxes.receive();
      items.count(std::move(*item));
    };
    storm({repeating(send), repeating(send, rounds), repeating(receive), repeating(receive)});
    CHECK(items.all_counted());
  }
}

TEST_CASE("a plain thread and a task keep the order through a large buffer, and a close loses nothing") {
  channel<int> numbers(256);
  int sent = 0;
  int received = 0;
  std::thread producer([&] {
    while (!numbers.closed()) numbers.try_send(sent) ? void(++sent) : std::this_thread::yield();
  });
  run([&]() -> task<> {
    while (const auto item = co_await numbers.receive()) {
      if (*item != received) break;
      if (++received == 50'000) numbers.close();
    }
    numbers.close();
  });
  producer.join();
  CHECK(received >= 50'000);
  CHECK(received == sent);
}

TEST_CASE("across threads, selects that face each other pass each item exactly once") {
  for (const std::ptrdiff_t capacity : {0, 32}) {
    channel<box> left;
    channel<box> right(capacity);
    trials::ledger items(2 * rounds);
    auto send = [&](std::size_t i) -> task<> {
      box& item = items.unsent[i];
      while (item) co_await select(left.send(std::move(item)), right.send(std::move(item)), on_timeout(100us));
    };
    auto receive = [&](std::size_t /*i*/) -> task<> {
      auto chosen = co_await select(right.receive(), left.receive());
      items.count(std::move(*(chosen.index() == 0 ? std::get<0>(chosen) : std::get<1>(chosen))));
    };
    storm({repeating(send), repeating(send, rounds), repeating(receive), repeating(receive)});
    CHECK(items.all_counted());
  }
}

TEST_CASE("across threads, a select may be won while the job that it watches is ending") {
  channel<int> numbers(1);
  std::size_t received = 0;
  run([&]() -> task<> {
    for (std::size_t i = 0; i < rounds; ++i) {
      co_await with_scope([&](scope& s) -> task<> {
        const job sender = s.launch(cpu, [&] { return numbers.send(1); });
        if ((co_await select(numbers.receive(), on_end(sender))).index() == 0) ++received;
      });
      if (numbers.try_receive()) ++received;
    }
  });
  CHECK(received == rounds);
}

TEST_CASE("across threads, locks exclude and are left free") {
  mutex lock;
  shared_mutex table;
  std::size_t added = 0;
  std::size_t written = 0;
  std::atomic<bool> overlapped = false;
  auto add = [&](std::size_t i) -> task<> {
    const auto guard = co_await lock.lock();
    const std::size_t before = added;
    if (i % 2 == 0) co_await yield();
    added = before + 1;
  };
  auto read_or_write = [&](std::size_t i) -> task<> {
    const bool writes = i % 4 == 0;
    const auto guard = co_await (writes ? table.lock() : table.lock_shared());
    const std::size_t before = written;
    co_await yield();
    if (written != before) overlapped = true;
    if (writes) ++written;
  };
  storm({repeating(add), repeating(add), repeating(add), repeating(read_or_write), repeating(read_or_write),
         repeating(read_or_write)});
  CHECK(added == 3 * rounds);
  CHECK(written == 3 * rounds / 4);
  CHECK_FALSE(overlapped);
  CHECK((lock.try_lock() && table.try_lock()));
}

TEST_CASE("across threads, no permit and no pooled resource leaks") {
  semaphore slots(3);
  const auto alive = std::make_shared<int>();
  resource_pool<std::shared_ptr<int>> pool(2, [&]() -> task<std::shared_ptr<int>> {
    co_await yield();
    co_return alive;
  });
  std::atomic<bool> exceeded = false;
  auto use = [&](std::size_t i) -> task<> {
    const auto permit = co_await slots.acquire(static_cast<std::ptrdiff_t>(1 + i % 5 / 3));
    auto lease = co_await pool.acquire();
    co_await yield();
    if (alive.use_count() > 3 || slots.available() < 0) exceeded = true;
    if (i % 7 == 0) lease.discard();
  };
  storm({repeating(use), repeating(use), repeating(use), repeating(use)});
  CHECK_FALSE(exceeded);
  CHECK(slots.available() == 3);
  CHECK(pool.in_use() == 0);
  CHECK(pool.idle() == alive.use_count() - 1);
}

TEST_CASE("across threads, a condition variable hands over every token") {
  mutex lock;
  condition_variable changed;
  std::size_t tokens = 0;
  std::size_t taken = 0;
  auto give = [&](std::size_t /*i*/) -> task<> {
    auto guard = co_await lock.lock();
    co_await changed.wait(guard, [&] { return tokens == 0; });
    ++tokens;
    changed.notify_all();
  };
  auto take = [&](std::size_t /*i*/) -> task<> {
    auto guard = co_await lock.lock();
    co_await changed.wait(guard, [&] { return tokens > 0; });
    --tokens;
    ++taken;
    guard.unlock();
    changed.notify_all();
  };
  storm({repeating(give), repeating(take)});
  CHECK((taken == rounds && tokens == 0));
}

TEST_CASE("across threads, events, latches and shared results publish what came before them") {
  struct turn {
    event asked;
    latch heard{1};
    shared_result<std::size_t> answer;
    std::size_t question = 0;
  };
  std::vector<turn> turns(rounds);
  std::atomic<std::size_t> right = 0;
  auto ask = [&](std::size_t i) -> task<> {
    if (!turns[i].asked.is_set()) turns[i].question = i;
    turns[i].asked.set();
    co_await turns[i].heard.wait();
    if (co_await turns[i].answer == i) ++right;
  };
  auto answer = [&](std::size_t i) -> task<> {
    co_await turns[i].asked.wait();
    turns[i].heard.count_down();
    turns[i].answer.set(turns[i].question);
  };
  auto listen = [&](std::size_t i) -> task<> {
    if (co_await turns[i].answer == i) ++right;
  };
  storm({repeating(ask), repeating(answer), repeating(listen)});
  CHECK(right == 2 * rounds);
}

TEST_CASE("a woken task may destroy what it waited on at once") {
  auto each = [](scope& s) -> task<> {
    for (std::size_t i = 0; i < rounds / 4; ++i) {
      auto numbers = std::make_unique<channel<int>>(i % 2 == 0 ? 0 : 64);
      s.launch(cpu, [to = numbers.get()] { return to->send(1); });
      co_await numbers->receive();
      numbers.reset();

      auto done = std::make_unique<event>();
      s.launch(cpu, [flag = done.get()] { flag->set(); });
      co_await done->wait();
      done.reset();

      auto lock = std::make_unique<mutex>();
      s.launch(cpu, [](lock_guard guard) { guard.unlock(); }, *lock->try_lock());
      (co_await lock->lock()).unlock();
    }
  };
  CHECK_NOTHROW(run([&] { return with_scope(each); }));
}

TEST_CASE("loops that start together each get a value of their own") {
  loop_local<std::size_t> counter;
  std::atomic<std::size_t> total = 0;
  auto count = [&]() -> task<> {
    for (std::size_t i = 0; i < rounds; ++i) {
      ++*counter;
      co_await yield();
    }
    total += *counter;
  };
  {
    const std::jthread one([&] { run(count); });
    const std::jthread other([&] { run(count); });
  }
  CHECK(total == 2 * rounds);
}

TEST_CASE("cancelling a scope does not fail a waiter whose shared result's producer ends first, on another thread") {
  for (int round = 0; round < 5; ++round) {
    event waiting;
    event producing;
    event unset;
    auto body = [&](scope& s) -> task<> {
      const shared_result result(s, [&]() -> task<> {
        co_await waiting.wait();
        producing.set();
        while (!is_cancelled()) std::this_thread::yield();
        co_await end_as_cancelled();
      });
      // The cancellation takes a while to get past these, from the producer to the waiter.
      for (int i = 0; i < 20'000; ++i) s.launch([&] { return unset.wait(); });
      s.launch([&waiting, result]() -> task<> {
        waiting.set();
        co_await result;
      });
      co_await unset.wait();
    };
    CHECK_NOTHROW(run({.cpu_threads = 2}, [&] {
      return with_scope([&](scope& outer) -> task<> {
        const job host = outer.launch(cpu, [&] { return with_scope(body); });
        co_await producing.wait();
        host.cancel();
      });
    }));
  }
}
