// What a request's own tasks do with the connection: read the request's body, and write a streamed response.

#include "raised_flag.hpp"
#include "session.hpp"

namespace heddle::http::detail {
namespace {

// A write is copied and framed in pieces of this size, which bounds what a slow client costs.
constexpr std::size_t piece_size = std::size_t{64} * 1024;
// For smaller writes the job's budget of operations is fair enough.
constexpr std::size_t smallest_costly_write = 1024;

}  // namespace

std::string_view session::next_body_piece() {
  std::string_view input = wire_.in.view();
  const std::string_view piece = body_.next(input);
  wire_.in.consume(wire_.in.size() - input.size());
  return piece;
}

task<std::string_view> session::receive() {
  for (;;) {
    if (const std::string_view piece = next_body_piece(); !piece.empty()) co_return piece;
    if (body_.state() == progress::complete) break;
    if (body_.state() == progress::refused) {
      const refusal reason = refusal_for(body_.cause());
      throw status_error(reason.status, std::string(reason.explanation));
    }
    if (owes_continue_) co_await send_continue();

    const wire::input got = co_await wire_.fill(wire_.progress_deadline());
    if (got == wire::input::arrived) continue;
    body_abandoned_ = true;
    if (got == wire::input::late) throw status_error(408, "the request's body stalled");
    if (got == wire::input::ended) throw bad_request("the connection ended inside the request's body");
    co_await meet_lost_client();
  }
  if (head().chunked) set_request_trailers(body_.trailers());
  co_return std::string_view();
}

task<> session::send_continue() {
  while (!aside_.done()) co_await aside_.join();
  if (streaming()) co_return;
  const std::string_view interim = "HTTP/1.1 100 Continue\r\n\r\n";
  wire_.out.append(interim.substr(std::exchange(sent_first_byte_, false) ? 1 : 0));
  owes_continue_ = false;
  flush_aside();
}

task<> session::send(std::string_view bytes) {
  while (!aside_.done()) co_await aside_.join();
  if (client_lost()) co_await meet_lost_client();
  const raised_flag busy(sending_);
  if (!streaming()) {
    begin_streaming();
    begin_response();
  }
  do {
    // A client that never falls behind must not keep the loop to itself.
    if (bytes.size() >= smallest_costly_write) co_await yield();
    const std::string_view piece = bytes.substr(0, piece_size);
    bytes.remove_prefix(piece.size());
    // What a cancelled write left behind goes first, or retries would pile up.
    if (wire_.out.size() > piece_size) co_await wire_.flush();
    if (!piece.empty()) frame_.chunked ? append_chunk(wire_.out, piece) : wire_.out.append(piece);
    count_sent(piece.size());
    if (!co_await wire_.flush()) co_await meet_lost_client();
  } while (!bytes.empty());
}

}  // namespace heddle::http::detail
