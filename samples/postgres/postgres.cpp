// libpq may close its socket, or open another, inside any call. So each wait is an `io::wait_ready` of its own, and
// nothing watches the socket while libpq runs.

#include "postgres.hpp"

#include <heddle/dispatchers/abandonable.hpp>
#include <heddle/io/readiness.hpp>
#include <heddle/time.hpp>

#include <array>

namespace postgres {

namespace io = heddle::io;
using namespace std::chrono_literals;

namespace {

bool succeeded(const PGresult* result) {
  const ExecStatusType status = PQresultStatus(result);
  return status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK || status == PGRES_EMPTY_QUERY;
}

std::string first_line(std::string_view message) { return std::string(message.substr(0, message.find('\n'))); }

}  // namespace

std::optional<std::string> rows::at(int row, int column) const {
  const PGresult* result = result_.get();
  if (row < 0 || row >= size() || column < 0 || column >= PQnfields(result)) {
    throw std::out_of_range("the result has no such row or column");
  }
  if (PQgetisnull(result, row, column) != 0) return std::nullopt;
  return std::string(PQgetvalue(result, row, column), PQgetlength(result, row, column));
}

heddle::task<connection> connection::open(std::string settings, time_limits limits) try {
  co_return co_await heddle::with_timeout(limits.connect,
                                          [&] { return connect(std::move(settings), limits.patience); });
} catch (const heddle::timeout_error&) {
  throw connection_error("PostgreSQL: no connection was made in time");
}

heddle::task<connection> connection::connect(std::string settings, heddle::duration patience) {
  // Starting blocks while it looks up the host and reads the password file.
  connection made(
      co_await heddle::abandonable([](const std::string& text) { return handle(PQconnectStart(text.c_str())); },
                                   std::move(settings)),
      patience);
  PGconn* const link = made.link_.get();
  if (PQstatus(link) == CONNECTION_BAD) made.throw_lost();
  for (auto step = PGRES_POLLING_WRITING; step != PGRES_POLLING_OK; step = PQconnectPoll(link)) {
    if (step == PGRES_POLLING_FAILED) made.throw_lost();
    co_await io::wait_ready(PQsocket(link), step == PGRES_POLLING_READING ? io::readable : io::writable);
  }
  if (PQsetnonblocking(link, 1) != 0) made.throw_lost();
  co_return made;
}

void connection::throw_lost() const {
  throw connection_error("PostgreSQL: " + first_line(PQerrorMessage(link_.get())));
}

bool connection::is_reusable() noexcept {
  // A server that has gone may have said why first, and then it takes a second read to find the end.
  return PQconsumeInput(link_.get()) != 0 && PQconsumeInput(link_.get()) != 0 &&
         PQtransactionStatus(link_.get()) == PQTRANS_IDLE;
}

heddle::task<rows> connection::execute(const char* sql, std::vector<parameter> values) {
  std::vector<const char*> texts;
  for (const parameter& value : values) {
    if (value.text && value.text->contains('\0')) {
      throw std::invalid_argument("PostgreSQL's text cannot hold a NUL character");
    }
    texts.push_back(value.text ? value.text->c_str() : nullptr);
  }
  co_await heddle::cancellation_point();
  if (PQsendQueryParams(link_.get(), sql, static_cast<int>(texts.size()), nullptr, texts.data(), nullptr, nullptr, 0) ==
      0) {
    throw_lost();
  }

  std::shared_ptr<PGresult> last;
  heddle::block waiting;
  auto ended = co_await waiting.run([&] { return receive(last); });
  if (ended.cancelled()) {
    co_await heddle::non_cancellable([&] { return interrupt(last); });
    if (succeeded(last.get())) co_return rows(std::move(last));
  }
  co_await std::move(ended);

  if (succeeded(last.get())) co_return rows(std::move(last));
  const char* code = PQresultErrorField(last.get(), PG_DIAG_SQLSTATE);
  if (code == nullptr || PQstatus(link_.get()) == CONNECTION_BAD) throw_lost();
  throw query_error(first_line(PQresultErrorMessage(last.get())), code);
}

// If cancelled, it can be called again to go on.
heddle::task<> connection::receive(std::shared_ptr<PGresult>& last) {
  PGconn* const link = link_.get();
  for (;;) {
    const int unsent = PQflush(link);
    if (unsent < 0) throw_lost();
    while (unsent == 0 && PQisBusy(link) == 0) {
      PGresult* const next = PQgetResult(link);
      if (next == nullptr) co_return;
      last.reset(next, PQclear);
      if (PQresultStatus(next) != PGRES_FATAL_ERROR && !succeeded(next))
        throw std::logic_error("COPY is not supported");
    }
    co_await io::wait_ready(PQsocket(link), unsent == 0 ? io::readable : io::readable_or_writable);
    if (PQconsumeInput(link) == 0) throw_lost();
  }
}

heddle::task<> connection::interrupt(std::shared_ptr<PGresult>& last) {
  // PQcancel blocks, on a connection of its own, until the server has taken the request.
  const auto ask_to_stop = [](const std::shared_ptr<PGcancel>& key) {
    std::array<char, 256> ignored{};
    PQcancel(key.get(), ignored.data(), ignored.size());
  };
  const std::shared_ptr<PGcancel> key(PQgetCancel(link_.get()), PQfreeCancel);
  try {
    co_await heddle::with_timeout(patience_, [&]() -> heddle::task<> {
      // The server ignores a request that overtakes the statement, so it is repeated.
      while (PQtransactionStatus(link_.get()) == PQTRANS_ACTIVE) {
        co_await heddle::abandonable(ask_to_stop, key);
        heddle::timeout_block moment(50ms);
        const auto ended = co_await moment.run([&] { return receive(last); });
        if (ended.failed()) std::rethrow_exception(ended.failure());
      }
    });
  } catch (const std::exception&) {
    // A request to stop may still be on its way, and must not hit a later statement.
    last.reset();
    link_.reset();
  }
}

heddle::task<> connection::commit() {
  // COMMIT would report no error here, and roll back.
  if (PQtransactionStatus(link_.get()) == PQTRANS_INERROR) {
    throw query_error("a statement failed, so the transaction was rolled back", "25P02");
  }
  co_await query("COMMIT");
}

heddle::task<> connection::roll_back() {
  const PGTransactionStatusType state = PQtransactionStatus(link_.get());
  if (state != PQTRANS_INTRANS && state != PQTRANS_INERROR) co_return;
  try {
    co_await heddle::with_timeout(patience_, [this] { return query("ROLLBACK"); });
  } catch (const std::exception&) {
    link_.reset();
  }
}

database::database(const std::string& settings, std::ptrdiff_t size, time_limits limits)
    : pool_(size, [=] { return connection::open(settings, limits); }, &connection::is_reusable) {}

heddle::task<rows> database::execute(const char* sql, std::vector<parameter> values) {
  co_return co_await heddle::bracket([this] { return pool_.acquire(); },
                                     [&](lease& held) { return held->execute(sql, std::move(values)); }, give_back);
}

heddle::task<> database::give_back(lease& held) {
  co_await held->roll_back();
  if (PQtransactionStatus(held->link_.get()) != PQTRANS_IDLE) held.discard();
}

}  // namespace postgres
