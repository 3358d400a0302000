#include <heddle/cancellation.hpp>
#include <heddle/http/test_client.hpp>

#include "exchange.hpp"

namespace heddle::http {
namespace {

class memory_exchange final : public detail::exchange {
 public:
  memory_exchange(const router& routes, const server_limits& limits, const test_request& asked)
      : exchange(detail::route_table::of(routes), limits.max_body_size, std::string::npos),
        asked_(asked),
        unread_(asked.body) {}

  task<> run(heddle::scope& connection) {
    const job& running = launch(connection, true);
    if (client_lost()) lose_client();
    co_await running.join();
  }

  test_response take_response() {
    if (remains() == remainder::send_whole) {
      take_head();
      if (answer_has_body()) got_.body = std::move(answer().body);
    }
    got_.complete = remains() != remainder::cut && !client_lost();
    if (got_.complete && remains() == remainder::end_stream) got_.trailers = answer_trailers();
    return std::move(got_);
  }

  using exchange::cancels_on_disconnect;

 private:
  // Short, so that a handler that takes one read for the whole body fails in a test, as it would in use.
  static constexpr std::size_t piece_size = 1024;

  task<std::string_view> receive() override {
    const std::string_view piece = unread_.substr(0, piece_size);
    unread_.remove_prefix(piece.size());
    co_return piece;
  }

  task<> send(std::string_view bytes) override {
    if (client_lost()) co_await meet_lost_client();
    if (!streaming()) take_head();
    begin_streaming();
    count_sent(bytes.size());
    got_.body += bytes;
    if (!bytes.empty() && asked_.on_piece && !asked_.on_piece(bytes)) lose_client();
  }

  void take_head() {
    got_.status = answer().status;
    got_.headers = answer().headers;
  }

  [[nodiscard]] std::uint64_t announced() const override { return unread_.size(); }
  [[nodiscard]] std::string peer() const override { return "127.0.0.1"; }
  [[nodiscard]] bool is_secure() const override { return false; }
  [[nodiscard]] http::server_stats stats() const override { return {}; }

  const test_request& asked_;
  std::string_view unread_;
  test_response got_;
};

std::string head_text(const test_request& asked) {
  headers fields = asked.headers;
  if (!fields.contains("Host")) fields.add("Host", "localhost");
  if (!asked.body.empty() && !fields.contains("Content-Length") && !fields.contains("Transfer-Encoding")) {
    fields.add("Content-Length", std::to_string(asked.body.size()));
  }
  return asked.method + " " + asked.target + " HTTP/1.1\r\n" + std::string(fields.lines()) + "\r\n";
}

}  // namespace

task<test_response> test_client::send(test_request asked) const {
  const std::string head = head_text(asked);
  memory_exchange exchange(routes_, limits_, asked);
  detail::head_parser parser;
  if (parser.parse(head, detail::head_limits_of(limits_)) != detail::progress::complete) {
    const detail::refusal refused = refusal_for(parser.cause());
    response answer = text(std::string(refused.explanation), refused.status);
    exchange.note_refusal(answer);
    co_return test_response{answer.status, std::move(answer.headers), std::move(answer.body), {}, true};
  }

  exchange.prepare(parser.head(), head);
  const auto connection = [&] { return with_supervisor([&](scope& own) { return exchange.run(own); }); };
  co_await (exchange.cancels_on_disconnect() ? connection() : non_cancellable(connection));
  co_return exchange.take_response();
}

}  // namespace heddle::http
