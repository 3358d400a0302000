// Shows a transaction that commits, and one that runs out of time and is rolled back, on the server at $DATABASE_URL.
//
//   samples/service/with_servers.py --only postgres build/release/bin/heddle_postgres

#include "postgres.hpp"

#include <heddle/heddle.hpp>

#include <cstdio>
#include <cstdlib>
#include <print>

using namespace std::chrono_literals;

namespace {

heddle::task<> deposit(postgres::database& bank, int cents, int seconds_of_thought) {
  co_await bank.transaction([&](postgres::connection& session) -> heddle::task<> {
    co_await session.query("INSERT INTO sample_deposits VALUES ($1)", cents);
    co_await session.query("SELECT pg_sleep($1)", seconds_of_thought);
  });
}

heddle::task<> show(std::string settings) {
  postgres::database bank(settings, 4);
  co_await bank.query("CREATE TABLE sample_deposits (cents integer)");
  co_await deposit(bank, 500, 0);
  try {
    co_await heddle::with_timeout(100ms, [&] { return deposit(bank, 70, 3600); });
  } catch (const heddle::timeout_error&) {
    std::println("the slow deposit was cancelled");
  }
  const postgres::rows total = co_await bank.query("SELECT sum(cents) FROM sample_deposits");
  std::println("balance: {}", total.at(0, 0).value());
  co_await bank.query("DROP TABLE sample_deposits");
}

}  // namespace

int main() try {
  const char* settings = std::getenv("DATABASE_URL");
  heddle::run([&] { return show(settings != nullptr ? settings : ""); });
} catch (const std::exception& failure) {
  std::println(stderr, "{}", failure.what());
  return 1;
}
