// Counts, publishes and listens, on the Redis at 127.0.0.1:$REDIS_PORT.
//
//   samples/service/with_servers.py --only redis build/release/bin/heddle_redis

#include "redis.hpp"

#include <heddle/flow/flows.hpp>
#include <heddle/heddle.hpp>

#include "../small_number.hpp"

#include <cstdio>
#include <cstdlib>
#include <print>

using namespace std::chrono_literals;

namespace {

heddle::task<> announce(redis::client& cache) {
  const redis::reply visits = co_await cache.command("INCR", "visits");
  const std::string news = "visit " + std::to_string(visits.integer);
  // PUBLISH gives the number of listeners that it reached.
  while ((co_await cache.command("PUBLISH", "news", news)).integer == 0) co_await heddle::sleep_for(10ms);
}

heddle::task<> listen(redis::client& cache) {
  auto first = cache.subscribe("news") | heddle::flows::take(1);
  co_await first.collect([](const std::string& news) { std::println("heard: {}", news); });
}

}  // namespace

int main() try {
  const char* port = std::getenv("REDIS_PORT");
  heddle::run([&]() -> heddle::task<> {
    redis::client cache(heddle::io::endpoint::loopback(port != nullptr ? small_number(port) : 6379));
    co_await heddle::finally([&] { return heddle::when_all(listen(cache), announce(cache)); },
                             [&] { return cache.close(); });
  });
} catch (const std::exception& failure) {
  std::println(stderr, "{}", failure.what());
  return 1;
}
