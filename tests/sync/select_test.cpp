#include "trials.hpp"

#include <heddle/sync/select.hpp>
#include <heddle/sync/ticker.hpp>
#include <heddle/time.hpp>

#include <doctest/doctest.h>

#include <array>
#include <string>

using namespace heddle;
using namespace std::chrono_literals;
using trials::box;

TEST_CASE("select takes a command, a tick or the end of a job, whichever comes first") {
  channel<std::string> commands;
  std::string log;
  testing::simulation sim;
  const job worker = sim.launch([&]() -> task<> {
    co_await sleep_for(1500ms);
    co_await commands.send("go ");
    co_await sleep_for(1s);
  });
  sim.run([&]() -> task<> {
    ticker heartbeat(1s);
    while (true) {
      auto chosen = co_await select(commands.receive(), on_deadline(heartbeat.due()), on_end(worker));
      if (chosen.index() == 0) {
        log += std::get<0>(chosen).value();
      } else if (chosen.index() == 1) {
        co_await heartbeat.next();
        log += "tick ";
      } else {
        break;
      }
    }
  });
  CHECK(log == "tick go tick ");
  CHECK(sim.elapsed() == 2500ms);
}

TEST_CASE("the clauses that are not chosen have no effect") {
  channel<int> first(1);
  channel<int> second(1);
  channel<box> boxes;
  box kept = std::make_unique<int>(3);
  CHECK((first.try_send(1) && second.try_send(2)));
  testing::run([&]() -> task<> {
    const auto chosen = co_await select_in_order(boxes.send(std::move(kept)), first.receive(), second.receive());
    CHECK(std::get<1>(chosen) == 1);
    const auto late = co_await select(first.receive(), boxes.send(std::move(kept)), on_timeout(5s));
    CHECK(late.index() == 2);
    CHECK(testing::elapsed() == 5s);
    auto returned = [&] { return select(first.receive(), boxes.send(std::move(kept))); };
    CHECK(co_await trials::throws<timeout_error>(with_timeout(1s, returned)));
  });
  CHECK(kept != nullptr);
  CHECK_FALSE(boxes.try_receive());
  CHECK(second.size() == 1);
  CHECK(first.try_send(4));
  CHECK(first.size() == 1);
}

TEST_CASE("a timeout of zero is chosen only when nothing is ready") {
  channel<int> numbers(100);
  while (numbers.try_send(1)) continue;
  testing::run([&]() -> task<> {
    int taken = 0;
    while ((co_await select(on_timeout(0s), numbers.receive())).index() == 1) ++taken;
    CHECK(taken == 100);
    CHECK(testing::elapsed() == 0s);
  });
}

TEST_CASE("no ready clause of any kind is starved") {
  channel<int> busy(unlimited);
  channel<int> roomy(unlimited);
  channel<int> dropping(1, overflow::drop_newest);
  channel<int> closed;
  closed.close();
  for (int i = 0; i < 6000; ++i) CHECK(busy.try_send(i));
  std::array<int, 6> wins{};
  testing::run([&]() -> task<> {
    for (int i = 0; i < 6000; ++i) {
      const auto chosen = co_await select(busy.receive(), roomy.send(1), dropping.send(1), closed.receive(),
                                          on_end(job()), on_deadline(now()));
      ++wins[chosen.index()];
    }
  });
  // Each expects 1,000, with a standard deviation of 29.
  for (const int count : wins) CHECK(count > 700);
}

TEST_CASE("a seed replays the choice among ready clauses") {
  const auto choices = [](std::uint64_t seed) {
    return testing::run({.seed = seed}, []() -> task<std::string> {
      std::string made;
      while (made.size() < 64) made += std::to_string((co_await select(on_end(job()), on_end(job()))).index());
      co_return made;
    });
  };
  CHECK(choices(1) == choices(1));
  CHECK(choices(1) != choices(2));
}

TEST_CASE("closing a channel settles a select as it would the clause alone") {
  testing::run([]() -> task<> {
    std::array<channel<int>, 3> queues;
    auto close = [](channel<int>& queue) -> task<> {
      co_await testing::until_idle();
      queue.close();
    };
    const auto received = co_await when_all(select(queues[0].receive(), queues[1].receive()), close(queues[1]));
    CHECK(std::get<1>(std::get<0>(received)) == std::nullopt);
    auto sending = trials::throws<channel_closed>(select(queues[0].receive(), queues[2].send(1)));
    CHECK(std::get<0>(co_await when_all(std::move(sending), close(queues[2]))));
  });
}

TEST_CASE("a select does not meet itself on one channel") {
  channel<int> numbers;
  const auto chosen = testing::run([&] { return select(numbers.send(1), numbers.receive(), on_timeout(1s)); });
  CHECK(chosen.index() == 2);
}

TEST_CASE("a select stays open when an item breaks on its way there") {
  channel<trials::fragile> queue;
  const bool breaks = true;
  testing::simulation sim;
  int received = 0;
  sim.launch([&]() -> task<> { received = std::get<0>(co_await select(queue.receive(), on_timeout(1s)))->value; });
  sim.run_until_idle();
  CHECK_THROWS_AS(static_cast<void>(queue.try_send({1, &breaks})), std::domain_error);
  CHECK(queue.try_send({2, nullptr}));
  sim.run_until_idle();
  CHECK(received == 2);
}

TEST_CASE("select over a range says which item was chosen") {
  std::vector<channel<box>> queues(50);
  std::vector<box> items;
  for (int i = 0; i < 50; ++i) items.push_back(std::make_unique<int>(i));
  testing::run([&]() -> task<> {
    const auto receive = [](channel<box>& queue) { return queue.receive(); };
    const auto got = co_await when_all(select(queues, receive), queues[17].send(std::make_unique<int>(-1)));
    CHECK(std::get<0>(got).index == 17);
    CHECK(**std::get<0>(got).value == -1);

    const auto send = [&](box& item) { return queues[static_cast<std::size_t>(*item)].send(std::move(item)); };
    const auto sent = co_await when_all(select(items, send), queues[31].receive());
    CHECK(std::get<0>(sent).index == 31);
    CHECK(std::count(items.begin(), items.end(), nullptr) == 1);

    CHECK(co_await trials::throws<std::invalid_argument>(select(std::vector<channel<box>>(), receive)));
  });
}

TEST_CASE("under any order and any cancellation, selects that face each other pass each item once") {
  for (const std::ptrdiff_t capacity : {0, 1}) {
    trials::try_everything([=](testing::simulation& sim) {
      channel<box> left(capacity);
      channel<box> right(capacity);
      trials::ledger items(6);
      auto send = [&](std::size_t first) -> task<> {
        for (std::size_t i = first; i < first + 3; ++i) {
          box& item = items.unsent[i];
          while (item) co_await select(left.send(std::move(item)), right.send(std::move(item)), on_timeout(1ms));
          co_await sleep_for(1ms);
        }
      };
      auto receive = [&](job sender) -> task<> {
        while (true) {
          auto chosen = co_await select(right.receive(), left.receive(), on_end(sender));
          if (chosen.index() == 2) break;
          items.count(std::move(*(chosen.index() == 0 ? std::get<0>(chosen) : std::get<1>(chosen))));
        }
      };
      sim.run([&] {
        return with_scope([&](scope& s) {
          s.launch(cpu, receive, s.launch(send, std::size_t{0}));
          s.launch(receive, s.launch(cpu, send, std::size_t{3}));
        });
      });
      testing::check(items.balances(left, right), "none is lost or doubled");
    });
  }
}
