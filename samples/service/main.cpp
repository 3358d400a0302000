// A JSON API over PostgreSQL, Redis and another HTTP service. This starts it with all three:
//
//   samples/service/with_servers.py build/release/bin/heddle_service [PORT]
//   curl 'http://127.0.0.1:8080/quotes/1?currency=USD&months=6'
//   curl http://127.0.0.1:8080/health

#include <heddle/heddle.hpp>
#include <heddle/http/client.hpp>
#include <heddle/http/server.hpp>
#include <heddle/io/signals.hpp>
#include <heddle/job_tree.hpp>

#include "../small_number.hpp"

#include "postgres.hpp"
#include "redis.hpp"

#include <nlohmann/json.hpp>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <print>

namespace {

namespace http = heddle::http;
using nlohmann::json;

std::string setting(const std::string& name, const char* fallback = nullptr) {
  const char* value = std::getenv(name.c_str());
  if (value == nullptr && fallback == nullptr) throw std::runtime_error("set " + name + ", or use with_servers.py");
  return value != nullptr ? value : fallback;
}

/// Shared by the handlers on every loop. None of them connects until it is used, so they may start in any order.
struct backends {
  postgres::database catalogue{setting("DATABASE_URL"), 16};
  redis::client counters{heddle::io::endpoint::loopback(small_number(setting("REDIS_PORT")))};
  http::client web;
  std::string rates_url = setting("RATES_URL");
};

struct product {
  std::string name;
  long cents;
};

heddle::task<product> find_product(backends& use, int id) {
  const postgres::rows found = co_await use.catalogue.query("SELECT name, cents FROM products WHERE id = $1", id);
  if (found.size() == 0) throw http::not_found("there is no such product");
  co_return product{found.at(0, 0).value(), std::stol(found.at(0, 1).value())};
}

heddle::task<long long> count_quote(backends& use) {
  co_return (co_await use.counters.command("INCR", "quotes")).integer;
}

heddle::task<double> exchange_rate(backends& use, std::string currency) {
  const http::response answer = co_await use.web.get(use.rates_url);
  if (answer.status != 200) throw http::status_error(502, "the exchange-rate service gave an error");
  const json rates = json::parse(answer.body);
  if (!rates.contains(currency)) throw http::bad_request("there is no such currency");
  co_return rates.at(currency).get<double>();
}

/// Monthly payments that differ by a cent at most. It stands for work too heavy for a loop.
std::vector<long> instalments(long cents, int months) {
  std::vector<long> payments;
  for (int month = 0; month < months; ++month) payments.push_back(cents / months + (month < cents % months ? 1 : 0));
  return payments;
}

heddle::task<http::response> quote(backends& use, http::request& request) {
  const int id = request.param<int>("id");
  const std::string currency(request.query().get("currency", "EUR"));
  const int months = request.query().get("months", 1);
  if (months < 1 || months > 120) throw http::bad_request("months must be from 1 to 120");

  // If one fails, or the route's deadline passes, or the client leaves, the others are cancelled.
  const auto [item, number, rate] =
      co_await heddle::when_all(find_product(use, id), count_quote(use), exchange_rate(use, currency));

  const long cents = std::lround(static_cast<double>(item.cents) * rate);
  const auto payments = co_await heddle::with_context(heddle::cpu, [&] { return instalments(cents, months); });
  const json body{{"quote", number}, {"product", item.name}, {"currency", currency}, {"cents", payments}};
  co_return http::json(body.dump());
}

http::response problem(int status, const std::string& message) {
  return http::json(json{{"error", message}}.dump(), status);
}

/// The client learns which backend is down. The details, which name hosts, go to the log.
http::response unavailable(const std::string& backend, const std::exception& why) {
  heddle::log_warning(why.what());
  return problem(503, backend + " is unavailable");
}

heddle::task<http::response> quote_or_problem(backends& use, http::request& request) try {
  co_return co_await quote(use, request);
} catch (const postgres::connection_error& why) {
  co_return unavailable("PostgreSQL", why);
} catch (const redis::connection_error& why) {
  co_return unavailable("Redis", why);
} catch (const http::client_error& why) {
  co_return unavailable("the exchange-rate service", why);
} catch (const http::status_error& refusal) {
  co_return problem(refusal.status(), refusal.what());
}

http::response health(const backends& use, const http::request& request) {
  const json body{{"requests", request.server_stats().requests_in_flight},
                  {"jobs", heddle::list_jobs(heddle::environment::current()->root()).size()},
                  {"database_connections_in_use", use.catalogue.in_use()}};
  return http::json(body.dump());
}

heddle::task<> serve(backends& use, std::uint16_t port) {
  const std::chrono::milliseconds deadline(std::stoi(setting("DEADLINE_MS", "2000")));
  http::router routes;
  routes.get("/quotes/{id}", [&](http::request& request) { return quote_or_problem(use, request); },
             {.timeout = deadline});
  routes.get("/health", [&](http::request& request) { return health(use, request); });

  heddle::io::signal_set stop{SIGTERM, SIGINT};
  http::server server(std::move(routes), {.port = port, .loops = std::stoul(setting("LOOPS", "0"))});
  std::println("listening on {}", server.url());
  std::fflush(stdout);
  co_await heddle::when_all(server.serve(), [&]() -> heddle::task<> {
    co_await stop.wait();
    server.drain();
  });
}

}  // namespace

int main(int argc, char** argv) try {
  heddle::run([&]() -> heddle::task<> {
    backends use;
    co_await heddle::finally([&] { return serve(use, argc > 1 ? small_number(argv[1]) : 8080); },
                             [&] { return use.counters.close(); });
  });
} catch (const std::exception& failure) {
  std::println(stderr, "heddle_service: {}", failure.what());
  return 1;
}
