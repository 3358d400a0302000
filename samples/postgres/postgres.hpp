#pragma once

// A PostgreSQL client on libpq's non-blocking API, with a pool of connections.

#include <heddle/cancellation.hpp>
#include <heddle/sync/resource_pool.hpp>

#include <libpq-fe.h>

#include <concepts>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace postgres {

/// The server refused a statement.
struct query_error : std::runtime_error {
  query_error(const std::string& message, std::string code) : std::runtime_error(message), sqlstate(std::move(code)) {}
  std::string sqlstate;
};

/// There is no connection, or it was lost. A statement that had been sent may have run.
struct connection_error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The value of one of `$1`, `$2` and so on. It travels apart from the statement, and is never read as SQL.
struct parameter {
  parameter(std::nullopt_t /*null*/) {}
  parameter(std::string_view value) : text(value) {}
  parameter(std::integral auto value) : text(std::to_string(value)) {}

  std::optional<std::string> text;
};

/// What a statement gave.
class rows {
 public:
  explicit rows(std::shared_ptr<PGresult> result) noexcept : result_(std::move(result)) {}

  [[nodiscard]] int size() const noexcept { return PQntuples(result_.get()); }

  /// A value as text, or nullopt for NULL. Throws `std::out_of_range` if there is no such place.
  [[nodiscard]] std::optional<std::string> at(int row, int column) const;

 private:
  std::shared_ptr<PGresult> result_;
};

/// How long the server is waited for. A statement has no limit but its task's.
struct time_limits {
  /// For a connection, with its lookup and log-in. libpq's own `connect_timeout` applies only to its blocking calls.
  heddle::duration connect = std::chrono::seconds(10);
  /// For clean-up. The connection is then closed, which also ends its transaction.
  heddle::duration patience = std::chrono::seconds(1);
};

/// One session, for one task at a time, on any thread.
class connection {
 public:
  /// Takes a URL or libpq's `key=value` settings. If cancelled, the attempt is closed.
  static heddle::task<connection> open(std::string settings, time_limits limits = {});

  /// Runs one statement. If cancelled, the server is told to stop it, and is waited for. A statement
  /// that finishes all the same gives its rows, so the caller knows that it had its effect.
  template <class... Values>
  heddle::task<rows> query(const char* sql, const Values&... values) {
    return execute(sql, {parameter(values)...});
  }

  /// Whether it is alive, idle and outside a transaction.
  [[nodiscard]] bool is_reusable() noexcept;

 private:
  friend class database;
  struct finisher {
    void operator()(PGconn* ended) const noexcept { PQfinish(ended); }
  };
  using handle = std::unique_ptr<PGconn, finisher>;

  connection(handle opened, heddle::duration patience) noexcept : link_(std::move(opened)), patience_(patience) {}

  static heddle::task<connection> connect(std::string settings, heddle::duration patience);
  heddle::task<rows> execute(const char* sql, std::vector<parameter> values);
  heddle::task<> receive(std::shared_ptr<PGresult>& last);
  heddle::task<> interrupt(std::shared_ptr<PGresult>& last);
  heddle::task<> commit();
  heddle::task<> roll_back();
  [[noreturn]] void throw_lost() const;

  handle link_;
  heddle::duration patience_;
};

/// Up to `size` connections, opened on demand, which tasks on any thread may share. A dead one is replaced.
class database {
 public:
  database(const std::string& settings, std::ptrdiff_t size, time_limits limits = {});

  /// As `connection::query`, on whichever connection is free first.
  template <class... Values>
  heddle::task<rows> query(const char* sql, const Values&... values) {
    return execute(sql, {parameter(values)...});
  }

  /// Awaits `work(connection&)` in a transaction, and commits. If it throws or is cancelled, the transaction has been
  /// rolled back, or its connection closed, before this ends.
  template <std::invocable<connection&> Work, class Result = heddle::call_result_t<Work, connection&>>
  heddle::task<Result> transaction(Work work) {
    const auto use = [&](lease& held) -> heddle::task<Result> {
      co_await held->query("BEGIN");
      heddle::block attempt;
      auto ended = co_await attempt.run(work, *held);
      if (ended.completed()) co_await held->commit();
      co_return co_await std::move(ended);
    };
    co_return co_await heddle::bracket([this] { return pool_.acquire(); }, use, give_back);
  }

  /// How many connections are lent out or being opened.
  [[nodiscard]] std::ptrdiff_t in_use() const noexcept { return pool_.in_use(); }

 private:
  using lease = heddle::resource_pool<connection>::lease;

  heddle::task<rows> execute(const char* sql, std::vector<parameter> values);
  static heddle::task<> give_back(lease& held);

  heddle::resource_pool<connection> pool_;
};

}  // namespace postgres
