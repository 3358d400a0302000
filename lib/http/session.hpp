#pragma once

#include "body_parser.hpp"
#include "exchange.hpp"
#include "response_format.hpp"
#include "wire.hpp"
#include "worker.hpp"

namespace heddle::http::detail {

/// Speaks HTTP/1.1 on a connection for as long as it has requests. session.cpp is the side of the connection's job, and
/// session_streams.cpp that of the request's.
///
/// Both jobs run on one loop. While a request runs, only it reads, and the connection's job watches for the client's
/// leaving. Both may have something to write, so the connection's job writes through `flush_aside`, which the request
/// waits for, and never while `sending_`.
class session final : public exchange {
 public:
  explicit session(worker& owner);

  void attach(connection& served);
  /// Makes it fit for another connection, however this one ended.
  void detach();

  /// Serves requests as children of `requests` until none has begun. Gives false if the connection is to be closed.
  task<bool> serve(heddle::scope& requests);

  /// Roughly its size, with what it holds on the heap.
  [[nodiscard]] std::size_t footprint() const {
    return sizeof(session) + exchange::footprint() + wire_.in.capacity() + wire_.out.capacity();
  }

 private:
  [[nodiscard]] progress parse_head();
  [[nodiscard]] bool has_partial_head() const;
  task<bool> read_more_head(time_point& deadline);
  task<bool> end_idleness(wire::input got);
  task<> refuse(int status, std::string_view explanation);

  const job& start_request();
  void end_request();
  task<> watch_over(const job& running);
  task<> await_disconnection();
  void probe();

  void begin_response();
  bool try_respond();
  task<bool> respond();
  task<bool> discard_body();
  void skip_received_body();
  void flush_aside();

  task<std::string_view> receive() override;
  task<> send(std::string_view bytes) override;
  std::string_view next_body_piece();
  task<> send_continue();

  [[nodiscard]] std::uint64_t announced() const override { return body_.announced(); }
  [[nodiscard]] std::string peer() const override { return connection_->socket().peer_endpoint().address(); }
  [[nodiscard]] bool is_secure() const override { return connection_->secure() != nullptr; }
  [[nodiscard]] http::server_stats stats() const override { return owner_.server.stats(); }

  worker& owner_;
  const server_limits& limits_;
  connection* connection_ = nullptr;
  heddle::scope* requests_ = nullptr;
  wire wire_;
  head_parser head_parser_;
  body_parser body_;
  framing frame_;
  job aside_;
  bool in_flight_ = false;
  bool holds_slot_ = false;      // under the cap on requests
  bool owes_continue_ = false;   // the client may be holding its body back
  bool body_abandoned_ = false;  // it stalled or was cut short
  bool sent_first_byte_ = false;
  bool sending_ = false;
  bool cut_needs_reset_ = false;  // if the connection merely closed now, the body could pass for a whole one
};

}  // namespace heddle::http::detail
