#include <heddle/bridge/request_scope.hpp>
#include <heddle/http/server.hpp>
#include <heddle/io/buffered_reader.hpp>
#include <heddle/io/tcp.hpp>

#include "checks.hpp"
#include "postgres.hpp"

#include <cstdlib>
#include <thread>

namespace http = heddle::http;
namespace io = heddle::io;
using postgres::connection;
using postgres::database;

namespace {

std::string settings() {
  const char* url = std::getenv("DATABASE_URL");
  REQUIRE_MESSAGE(url != nullptr, "run this through samples/service/with_servers.py");
  return url;
}

task<std::string> value_of(task<postgres::rows> query) {
  co_return (co_await std::move(query)).at(0, 0).value_or("NULL");
}

/// `db` has one connection, so that a test sees what is left on it. `admin` watches from another.
void with_postgres(const std::function<task<>(database& db, database& admin)>& body) {
  on_loop([&]() -> task<> {
    database db(settings(), 1, {.patience = 1min});
    database admin(settings(), 1);
    co_await admin.query("CREATE TABLE notes (text text)");
    co_await heddle::finally([&] { return body(db, admin); }, [&] { return admin.query("DROP TABLE notes"); });
    CHECK(db.in_use() == 0);
  });
}

task<std::string> sleepers(database& admin) {
  return value_of(admin.query("SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'"));
}

task<> until_sleeping(database& admin) {
  return eventually([&admin]() -> task<bool> { co_return co_await sleepers(admin) == "1"; });
}

task<std::string> session_id(database& db) { return value_of(db.query("SELECT pg_backend_pid()")); }
task<std::string> notes(database& db) { return value_of(db.query("SELECT string_agg(text, ',') FROM notes")); }

task<> write_then_sleep(connection& session) {
  co_await session.query("INSERT INTO notes VALUES ('half')");
  co_await session.query("SELECT pg_sleep(3600)");
}

task<io::tcp_socket> ask(const http::server& server) {
  io::tcp_socket client = co_await io::tcp_socket::connect(io::endpoint::loopback(server.port()));
  co_await client.write_all("GET / HTTP/1.1\r\nHost: x\r\nX-Request-Id: r-1\r\nConnection: close\r\n\r\n");
  co_return client;
}

}  // namespace

TEST_CASE("parameters stay values, whatever they hold") {
  with_postgres([](database& db, database&) -> task<> {
    const std::string sly = "'); DROP TABLE notes; --" + std::string(4 << 20, 'x');
    co_await db.query("INSERT INTO notes VALUES ($1)", sly);
    CHECK((co_await notes(db) == sly));
    const postgres::rows row = co_await db.query("SELECT $1::int + 1, $2::text, $3::text", 41, std::nullopt, "");
    CHECK(row.at(0, 0) == "42");
    CHECK(!row.at(0, 1));
    CHECK(row.at(0, 2) == "");
    CHECK_THROWS_AS(static_cast<void>(row.at(1, 0)), std::out_of_range);
    co_await failure_of<std::invalid_argument>(db.query("SELECT $1::text", std::string("a\0b", 3)));
    CHECK((co_await failure_of<postgres::query_error>(db.query("SELECT 1 / 0"))).sqlstate == "22012");
  });
}

TEST_CASE("a transaction commits only if its work completes, and its connection is used again") {
  with_postgres([](database& db, database& admin) -> task<> {
    const std::string before = co_await session_id(db);
    CHECK(co_await db.transaction([](connection& session) {
      return value_of(session.query("INSERT INTO notes VALUES ('kept') RETURNING text"));
    }) == "kept");
    co_await failure_of<std::domain_error>(db.transaction([](connection& session) -> task<> {
      co_await session.query("INSERT INTO notes VALUES ('thrown')");
      throw std::domain_error("no");
    }));
    co_await failure_of<postgres::query_error>(db.transaction([](connection& session) -> task<> {
      co_await session.query("INSERT INTO notes VALUES ('spoilt')");
      co_await failure_of<postgres::query_error>(session.query("SELECT 1 / 0"));
    }));
    CHECK(co_await notes(admin) == "kept");
    CHECK(co_await session_id(db) == before);
  });
}

TEST_CASE("a request whose client leaves cancels its query and rolls back") {
  with_postgres([](database& db, database& admin) -> task<> {
    heddle::event ended;
    http::router routes;
    routes.get("/", [&] { return db.transaction(write_then_sleep); });
    routes.on_finish([&](const http::request&, const http::summary&) { ended.set(); });
    http::server server(std::move(routes));
    co_await cancelled_after([&] { return server.serve(); },
                             [&]() -> task<> {
                               io::tcp_socket client = co_await ask(server);
                               co_await until_sleeping(admin);
                               client.abort();
                               co_await ended.wait();
                             });
    CHECK(db.in_use() == 0);
    co_await eventually([&]() -> task<bool> { co_return co_await sleepers(admin) == "0"; });
    CHECK(co_await notes(db) == "NULL");
  });
}

TEST_CASE("a transaction that is cancelled at any moment is all or nothing, and spoils no later query") {
  with_postgres([](database& db, database&) -> task<> {
    int committed = 0;
    const auto write_twice = [&]() -> task<> {
      co_await db.transaction([](connection& session) -> task<> {
        for (int row = 0; row < 2; ++row) co_await session.query("INSERT INTO notes VALUES ('x')");
      });
      ++committed;
    };
    for (int steps = 1; steps < 3000; steps += 1 + steps / 3) {
      co_await cancelled_after(write_twice, [&]() -> task<> {
        for (int taken = 0; taken < steps; ++taken) co_await heddle::reach_phase(heddle::loop_phase::check);
      });
      CHECK(co_await value_of(db.query("SELECT count(*) FROM notes")) == std::to_string(2 * committed));
    }
  });
}

TEST_CASE("a session that is killed fails its query clearly, and is replaced whether busy or idle") {
  with_postgres([](database& db, database& admin) -> task<> {
    const auto kill = [&](const std::string& id) { return admin.query("SELECT pg_terminate_backend($1, 100000)", id); };
    const std::string busy = co_await session_id(db);
    co_await together(
        [&]() -> task<> {
          CHECK(has((co_await failure_of<postgres::connection_error>(db.transaction(write_then_sleep))).what(),
                    "PostgreSQL: "));
        },
        [&]() -> task<> {
          co_await until_sleeping(admin);
          co_await kill(busy);
        });
    co_await kill(co_await session_id(db));
    CHECK(co_await notes(db) == "NULL");
  });
}

TEST_CASE("connecting to a server that never answers is given up on") {
  const io::tcp_listener silent(io::endpoint::loopback());
  on_loop([&]() -> task<> {
    database db("postgresql://" + silent.local_endpoint().to_string(), 1, {.connect = 20ms});
    CHECK(has((co_await failure_of<postgres::connection_error>(db.query("SELECT 1"))).what(), "in time"));
    CHECK(db.in_use() == 0);
  });
}

TEST_CASE("a handler that awaits a database client with a thread of its own goes on on its own loop") {
  std::thread client_thread;
  std::thread::id completed_on;
  const auto query_on_own_thread = [&](heddle::continuation<std::string> done) {
    client_thread = std::thread([&, done, url = settings()] {
      PGconn* link = PQconnectdb(url.c_str());
      PGresult* result = PQexec(link, "SELECT 6 * 7");
      completed_on = std::this_thread::get_id();
      done.resume(PQntuples(result) == 1 ? PQgetvalue(result, 0, 0) : PQerrorMessage(link));
      PQclear(result);
      PQfinish(link);
    });
  };
  http::router routes;
  routes.get("/", [&]() -> task<std::string> {
    const heddle::event_loop* own_loop = heddle::event_loop::current();
    const std::string answer = co_await heddle::from_callback<std::string>(query_on_own_thread);
    CHECK(completed_on == client_thread.get_id());
    CHECK(own_loop != nullptr);
    CHECK(heddle::event_loop::current() == own_loop);
    co_return answer + " for " + heddle::current_request()->id;
  });
  http::server server(std::move(routes));
  on_loop([&] {
    return cancelled_after([&] { return server.serve(); },
                           [&]() -> task<> {
                             io::tcp_socket client = co_await ask(server);
                             io::buffered_reader input(client);
                             CHECK((co_await input.read_to_end(4096)).ends_with("42 for r-1"));
                           });
  });
  client_thread.join();
}
