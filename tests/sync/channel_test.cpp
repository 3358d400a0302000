#include "trials.hpp"

#include <heddle/sync/channel.hpp>
#include <heddle/time.hpp>
#include <heddle/when_any.hpp>

#include <doctest/doctest.h>

#include <array>
#include <memory>
#include <numeric>
#include <string>
#include <vector>

using namespace heddle;
using namespace std::chrono_literals;
using trials::box;
using trials::fragile;

namespace {

task<> send_one(channel<int>& to, int item) { co_await to.send(item); }

task<> receive_into(channel<int>& from, std::vector<int>& seen) {
  seen.push_back((co_await from.receive()).value_or(-1));
}

std::vector<int> drain(channel<int>& from) {
  std::vector<int> items;
  while (const auto item = from.try_receive()) items.push_back(*item);
  return items;
}

// Too long for a string to keep inside itself, so a sanitizer sees one that dangles.
std::string long_text() { return std::string(100, 'x'); }

}  // namespace

TEST_CASE("items keep their order at every capacity") {
  for (const std::ptrdiff_t capacity : std::vector<std::ptrdiff_t>{0, 1, 3, 32, 1000, unlimited}) {
    CAPTURE(capacity);
    channel<int> numbers(capacity);
    int expected = 0;
    auto send = [&]() -> task<> {
      for (int i = 0; i < 5000; ++i) co_await numbers.send(i);
      numbers.close();
    };
    auto receive = [&]() -> task<> {
      while (const auto item = co_await numbers.receive()) REQUIRE(*item == expected++);
    };
    testing::run([&] { return when_all(send, receive); });
    CHECK(expected == 5000);
  }
}

TEST_CASE("a buffer that grows while it is in use keeps the order, and holds exactly its capacity") {
  channel<int> numbers(5000);
  int sent = 0;
  int received = 0;
  while (numbers.try_send(sent)) {
    if (++sent % 3 == 0) REQUIRE(numbers.try_receive() == received++);
  }
  CHECK(numbers.size() == 5000);
  for (const int item : drain(numbers)) REQUIRE(item == received++);
  CHECK(received == sent);
}

TEST_CASE("a rendezvous send waits for its receiver") {
  channel<int> numbers;
  testing::simulation sim;
  CHECK_FALSE(numbers.try_send(0));
  const job sender = sim.launch(send_one, std::ref(numbers), 1);
  sim.run_until_idle();
  CHECK_FALSE(sender.done());
  CHECK(numbers.size() == 0);
  CHECK(numbers.try_receive() == 1);
  sim.run_until_idle();
  CHECK(sender.done());
}

TEST_CASE("waiters are served in order, and a cancelled one is passed over even before it has run") {
  for (const std::ptrdiff_t capacity : {0, 1, 64}) {
    channel<int> numbers(capacity);
    std::array<std::vector<int>, 3> seen;
    testing::simulation sim;

    std::vector<job> jobs;
    for (auto& own : seen) jobs.push_back(sim.launch(receive_into, std::ref(numbers), std::ref(own)));
    sim.run_until_idle();
    jobs[0].cancel();
    CHECK((numbers.try_send(1) && numbers.try_send(2)));
    sim.run_until_idle();
    CHECK(seen == decltype(seen){{{}, {1}, {2}}});

    std::vector<int> expected;
    while (numbers.try_send(0)) expected.push_back(0);
    for (int i = 1; i <= 3; ++i) jobs.push_back(sim.launch(send_one, std::ref(numbers), i));
    sim.run_until_idle();
    jobs[4].cancel();
    expected.insert(expected.end(), {1, 3});
    CHECK(drain(numbers) == expected);
  }
}

TEST_CASE("a dropping channel never makes a sender wait, and counts what it drops") {
  for (const int capacity : {2, 40}) {
    channel<int> recent(capacity, overflow::drop_oldest);
    channel<int> early(capacity, overflow::drop_newest);
    testing::run([&]() -> task<> {
      for (int i = 0; i < 100; ++i) co_await when_all(recent.send(i), early.send(i));
    });
    std::vector<int> expected(static_cast<std::size_t>(capacity));
    std::iota(expected.begin(), expected.end(), 0);
    CHECK(drain(early) == expected);
    std::iota(expected.begin(), expected.end(), 100 - capacity);
    CHECK(drain(recent) == expected);
    CHECK(recent.dropped() == 100 - capacity);
    CHECK(early.dropped() == 100 - capacity);
  }
}

TEST_CASE("a dropped item's destructor may use the channel") {
  channel<std::shared_ptr<void>> latest(1, overflow::drop_oldest);
  std::size_t size_seen = 0;
  CHECK(latest.try_send(std::shared_ptr<void>(nullptr, [&](void*) { size_seen = latest.size(); })));
  CHECK(latest.try_send(nullptr));
  CHECK(size_seen == 1);
}

TEST_CASE("closing wakes a sender that waits for room with an error, and leaves it its item") {
  channel<box> boxes(1);
  box second = std::make_unique<int>(2);
  testing::run([&]() -> task<> {
    co_await boxes.send(std::make_unique<int>(1));
    auto close = [&]() -> task<> {
      co_await testing::until_idle();
      CHECK(boxes.close());
    };
    CHECK(std::get<0>(co_await when_all(trials::throws<channel_closed>(boxes.send(std::move(second))), close)));
    CHECK(second != nullptr);
    CHECK_FALSE(boxes.try_send(std::move(second)));
    CHECK(second != nullptr);
    CHECK_FALSE(boxes.close());
    const auto buffered = co_await boxes.receive();
    CHECK(**buffered == 1);
    CHECK_FALSE(co_await boxes.receive());
  });
}

TEST_CASE("closing wakes every waiting receiver") {
  channel<int> numbers(64);
  std::vector<int> seen;
  testing::simulation sim;
  for (int i = 0; i < 3; ++i) sim.launch(receive_into, std::ref(numbers), std::ref(seen));
  sim.run_until_idle();
  numbers.close();
  sim.run_until_idle();
  CHECK(seen == std::vector{-1, -1, -1});
}

TEST_CASE("a channel closed with a failure gives what is buffered and then throws it") {
  channel<int> numbers(4);
  const auto failure = std::make_exception_ptr(std::domain_error("upstream"));
  CHECK(numbers.try_send(1));
  numbers.close(failure);
  testing::run([&]() -> task<> {
    CHECK(co_await numbers.receive() == 1);
    CHECK(co_await trials::throws<std::domain_error>(numbers.receive()));
    std::exception_ptr cause;
    try {
      co_await numbers.send(2);
    } catch (const channel_closed& error) {
      cause = error.cause();
    }
    CHECK((cause == failure));
  });
  CHECK_THROWS_AS(static_cast<void>(numbers.try_receive()), std::domain_error);
}

TEST_CASE("a batch takes what is ready, waiting senders included, up to its limit") {
  channel<int> numbers(2);
  std::vector<int> batch{0};
  testing::simulation sim;
  for (int i = 1; i <= 5; ++i) sim.launch(send_one, std::ref(numbers), i);
  sim.run_until_idle();
  CHECK(sim.run([&] { return numbers.receive_batch(batch, 4); }) == 4);
  numbers.close();
  CHECK(sim.run([&] { return numbers.receive_batch(batch, unlimited); }) == 1);
  CHECK(sim.run([&] { return numbers.receive_batch(batch, 4); }) == 0);
  CHECK(batch == std::vector{0, 1, 2, 3, 4, 5});
  CHECK_THROWS_AS(sim.run([&] { return numbers.receive_batch(batch, 0); }), std::invalid_argument);
}

TEST_CASE("a cancelled send has not moved from its argument") {
  channel<box> boxes;
  box outside = std::make_unique<int>(1);
  testing::run([&]() -> task<> {
    box local = std::make_unique<int>(2);
    for (box* item : {&outside, &local}) {
      co_await when_any(boxes.send(std::move(*item)), sleep_for(1s));
      CHECK(*item != nullptr);
      auto awaited = [&]() -> task<> { co_await boxes.send(std::move(*item)); };
      CHECK(co_await trials::throws<timeout_error>(with_timeout(1s, awaited)));
      CHECK(*item != nullptr);
      auto returned = [&] { return boxes.send(std::move(*item)); };
      CHECK(co_await trials::throws<timeout_error>(with_timeout(1s, returned)));
      CHECK(*item != nullptr);

      const auto delivered = co_await when_all(with_timeout(1s, returned), boxes.receive());
      CHECK(*std::get<1>(delivered) != nullptr);
      CHECK(*item == nullptr);
    }
  });
}

TEST_CASE("a send keeps an argument that dies before it is awaited") {
  channel<std::string> texts;
  auto send = [&]() -> task<> {
    co_await when_any(texts.send(long_text()), sleep_for(1h));
    co_await with_timeout(1h, [&] { return texts.send(long_text()); });
    co_await with_timeout(1h, [&] {
      std::string local = long_text();
      return texts.send(std::move(local));
    });
    co_await with_timeout(1h, [&] {
      const std::string local = long_text();
      return texts.send(local);
    });
    co_await with_timeout(1h, [&] { return texts.send(long_text().c_str()); });
    co_await with_timeout(1h, [&] { return when_any(texts.send(long_text()), sleep_for(1h)); });
    for (int i = 0; i < 2; ++i) {
      auto later = texts.send(long_text());
      co_await sleep_for(1s);
      co_await later;
    }
    texts.close();
  };
  int received = 0;
  auto receive = [&]() -> task<> {
    while (const auto text = co_await texts.receive()) {
      CHECK(*text == long_text());
      ++received;
      co_await sleep_for(1s);
    }
  };
  testing::run([&] { return when_all(send, receive); });
  CHECK(received == 8);
}

TEST_CASE("items may be braced lists, or aligned beyond the usual") {
  struct alignas(128) named {
    int id;
    std::string name;
  };
  channel<named> queue(2);
  testing::run([&]() -> task<> { co_await queue.send({.id = 1, .name = "one"}); });
  CHECK(queue.try_send({2, "two"}));
  CHECK(queue.try_receive()->name == "one");
  CHECK(queue.try_receive()->id == 2);
}

TEST_CASE("buffered items are destroyed with the channel") {
  const auto shared = std::make_shared<int>();
  {
    channel<std::shared_ptr<int>> queue(unlimited);
    for (int i = 0; i < 100; ++i) CHECK(queue.try_send(shared));
    CHECK(queue.try_receive());
    CHECK(shared.use_count() == 100);
  }
  CHECK(shared.use_count() == 1);
}

TEST_CASE("an item that throws on a move fails its own operation and no other") {
  bool breaks = true;
  for (const std::ptrdiff_t capacity : {0, 1}) {
    channel<fragile> queue(capacity);
    testing::run([&]() -> task<> {
      auto send = [&](int value, const bool* throws) -> task<bool> {
        co_return co_await trials::throws<std::domain_error>(queue.send(fragile(value, throws)));
      };
      auto receive = [&](int count) -> task<int> {
        int sum = 0;
        while (count-- != 0) sum += (co_await queue.receive())->value;
        co_return sum;
      };
      CHECK(co_await when_all(receive(1), send(1, &breaks), send(2, nullptr)) == std::tuple(2, true, false));
      CHECK(co_await when_all(send(1, nullptr), send(2, &breaks), send(4, nullptr), receive(2)) ==
            std::tuple(false, true, false, 5));
    });
  }

  channel<fragile> queue(1);
  breaks = false;
  CHECK(queue.try_send(fragile(1, &breaks)));
  breaks = true;
  CHECK_THROWS_AS(static_cast<void>(queue.try_receive()), std::domain_error);
  breaks = false;
  CHECK(queue.try_receive()->value == 1);
}

TEST_CASE("a capacity that makes no sense is refused") {
  CHECK_THROWS_WITH_AS(channel<int>(-1), doctest::Contains("cannot be negative"), std::invalid_argument);
  CHECK_THROWS_WITH_AS(channel<int>(0, overflow::drop_oldest), doctest::Contains("needs a buffer"),
                       std::invalid_argument);
}

TEST_CASE("under any order and any cancellation, each item is in exactly one place") {
  for (const std::ptrdiff_t capacity : {0, 1, 32}) {
    trials::try_everything([=](testing::simulation& sim) {
      channel<box> boxes(capacity);
      trials::ledger items(6);
      auto send = [&](std::size_t first) -> task<> {
        for (std::size_t i = first; i < first + 3; ++i) co_await boxes.send(std::move(items.unsent[i]));
      };
      auto receive_singly = [&]() -> task<> {
        while (auto item = co_await boxes.receive()) items.count(std::move(*item));
      };
      auto receive_batches = [&]() -> task<> {
        std::vector<box> batch;
        for (; co_await boxes.receive_batch(batch, 2) != 0; batch.clear()) {
          for (box& item : batch) items.count(std::move(item));
        }
      };
      auto send_all = [&]() -> task<> {
        co_await trials::spread([&] { return send(0); }, [&] { return send(3); });
        boxes.close();
      };
      sim.run([&] { return trials::spread(send_all, receive_singly, receive_batches); });
      testing::check(sim.injected() || items.all_counted(), "all arrive");
      testing::check(items.balances(boxes), "none is lost or doubled");
    });
  }
}
