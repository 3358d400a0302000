#include <heddle/flow/flows.hpp>

#include "checks.hpp"
#include "redis.hpp"
#include "refusing_port.hpp"

#include <cstdlib>

namespace flows = heddle::flows;

namespace {

heddle::io::endpoint server() {
  const char* port = std::getenv("REDIS_PORT");
  REQUIRE_MESSAGE(port != nullptr, "run this through samples/service/with_servers.py");
  return heddle::io::endpoint::loopback(std::stoi(port));
}

/// `admin` is a second connection, from which to watch and disturb the first.
void with_redis(const std::function<task<>(redis::client& cache, redis::client& admin)>& body) {
  on_loop([&]() -> task<> {
    redis::client cache(server());
    redis::client admin(server());
    co_await heddle::finally([&] { return body(cache, admin); },
                             [&] { return heddle::when_all(cache.close(), admin.close()); });
  });
}

task<> until_listeners(redis::client& admin, long long count) {
  return eventually([&admin, count]() -> task<bool> {
    co_return (co_await admin.command("PUBSUB", "NUMSUB", "news")).elements.at(1).integer == count;
  });
}

task<> until_blocked(redis::client& admin) {
  return eventually([&admin]() -> task<bool> {
    co_return has(*(co_await admin.command("INFO", "clients")).text, "blocked_clients:1");
  });
}

}  // namespace

TEST_CASE("Redis commands carry any bytes, and an error reply leaves the connection working") {
  with_redis([](redis::client& cache, redis::client&) -> task<> {
    const std::string odd = std::string("a b\r\n%s\0", 8) + std::string(3 << 20, 'x');
    CHECK((co_await cache.command("SET", "odd key", odd)).text == "OK");
    const redis::reply both = co_await cache.command("MGET", "odd key", "absent");
    CHECK((both.elements.at(0).text == odd));
    CHECK(!both.elements.at(1).text);
    CHECK(has((co_await failure_of<redis::command_error>(cache.command("INCR", "odd key"))).what(), "not an integer"));
    co_await failure_of<std::invalid_argument>(cache.command("Subscribe", "news"));
    CHECK((co_await cache.command("DEL", "odd key")).integer == 1);
  });
}

TEST_CASE("tasks on several threads share a Redis client, and each gets its own reply") {
  with_redis([](redis::client& cache, redis::client&) -> task<> {
    const auto ask = [&](std::string word) -> task<> {
      for (int round = 0; round < 10; ++round) CHECK((co_await cache.command("ECHO", word)).text == word);
    };
    co_await heddle::with_scope([&](heddle::scope& s) {
      for (int n = 0; n < 40; ++n) s.launch(n % 2 == 0 ? heddle::cpu : heddle::loop, ask, std::to_string(n));
    });
  });
}

TEST_CASE("a cancelled Redis command leaves at once, and its reply goes to nobody") {
  with_redis([](redis::client& cache, redis::client& admin) -> task<> {
    co_await cancelled_after([&]() -> task<> { co_await cache.command("BLPOP", "queue", "0"); },
                             [&] { return until_blocked(admin); });
    co_await admin.command("RPUSH", "queue", "late");
    CHECK((co_await cache.command("ECHO", "mine")).text == "mine");
  });
}

TEST_CASE("a lost Redis connection fails its commands, and the next one connects again") {
  with_redis([](redis::client& cache, redis::client& admin) -> task<> {
    co_await together(
        [&]() -> task<> { co_await failure_of<redis::connection_error>(cache.command("BLPOP", "queue", "0")); },
        [&]() -> task<> {
          co_await until_blocked(admin);
          co_await admin.command("CLIENT", "KILL", "TYPE", "normal");
        });
    CHECK((co_await cache.command("PING")).text == "PONG");
  });
}

TEST_CASE("a Redis that is not there is named in the error") {
  const refusing_port held;
  const heddle::io::endpoint nobody = held.address;
  on_loop([&]() -> task<> {
    redis::client cache(nobody);
    CHECK(has((co_await failure_of<redis::connection_error>(cache.command("PING"))).what(), nobody.to_string()));
    co_await failure_of<redis::connection_error>(cache.subscribe("news").collect([](const std::string&) {}));
    co_await cache.close();
    co_await failure_of<heddle::closed_error>(cache.command("PING"));
  });
}

TEST_CASE("a subscription is a flow that can be retried after a loss, and unsubscribes when it is stopped") {
  with_redis([](redis::client& cache, redis::client& admin) -> task<> {
    std::string heard;
    const auto news = cache.subscribe("news") | flows::retry({.initial = 1ms}) | flows::take(3);
    co_await together([&] { return news.collect([&](const std::string& message) { heard += message; }); },
                      [&]() -> task<> {
                        co_await until_listeners(admin, 1);
                        co_await admin.command("PUBLISH", "news", "a");
                        co_await admin.command("PUBLISH", "other", "x");
                        co_await admin.command("PUBLISH", "news", "b");
                        co_await eventually([&]() -> task<bool> { co_return heard == "ab"; });
                        co_await admin.command("CLIENT", "KILL", "TYPE", "pubsub");
                        co_await until_listeners(admin, 1);
                        co_await admin.command("PUBLISH", "news", "c");
                      });
    CHECK(heard == "abc");
    co_await until_listeners(admin, 0);
  });
}
