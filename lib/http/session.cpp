#include "session.hpp"

namespace heddle::http::detail {
namespace {

// Pipelined responses are gathered up to this size, and a larger body is written from where it is.
constexpr std::size_t batch_size = std::size_t{32} * 1024;
// An unread body up to this size is cheaper to read and drop than a new connection is to make.
constexpr std::uint64_t max_discarded = std::uint64_t{256} * 1024;

// A block that is cancelled when a job on the same loop ends.
class while_running final : public block, private job_listener {
 public:
  explicit while_running(const heddle::job& watched) : watched_(watched), listening_(watched.listen(*this)) {
    if (!listening_) cancel();
  }
  while_running(const while_running&) = delete;
  while_running& operator=(const while_running&) = delete;
  ~while_running() {
    if (listening_) watched_.unlisten(*this);
  }

 private:
  void job_ended() noexcept override {
    listening_ = false;
    cancel();
  }

  const heddle::job& watched_;
  bool listening_;
};

}  // namespace

session::session(worker& owner)
    : exchange(route_table::of(owner.server.routes), owner.server.options.limits.max_body_size, batch_size),
      owner_(owner),
      limits_(owner.server.options.limits),
      wire_(limits_.progress_timeout) {}

void session::attach(connection& served) {
  connection_ = &served;
  wire_.attach(served);
}

void session::detach() {
  if (cut_needs_reset_) connection_->socket().abort();
  end_request();
  if (is_prepared()) reset();
  wire_.detach();
  head_parser_ = {};
  aside_ = {};
  sent_first_byte_ = sending_ = cut_needs_reset_ = false;
}

// A request that does not wait makes no coroutine here, and a batch of them costs one read and one write.
task<bool> session::serve(heddle::scope& requests) {
  requests_ = &requests;
  if (!connection_->admitted()) {
    co_await refuse(503, "the server has too many connections");
    co_return false;
  }
  if (const wire::input got = wire_.try_fill(); !has_partial_head()) co_return co_await end_idleness(got);
  time_point head_deadline = connection_->fresh() ? connection_->deadline : time_point();
  connection_->leave_idle();

  for (;;) {
    const progress parsed = parse_head();
    if (parsed == progress::complete) {
      head_deadline = {};
      if (const job& running = start_request(); !running.done() || !aside_.done()) co_await watch_over(running);
      if (try_respond()) {
        end_request();
      } else if (!co_await respond()) {
        co_return false;
      }
      reset();
    } else if (parsed == progress::refused) {
      const refusal reason = refusal_for(head_parser_.cause());
      co_await refuse(reason.status, reason.explanation);
      co_return false;
    } else {
      if (!wire_.try_flush()) {
        if (!co_await wire_.flush()) co_return false;
      }
      if (!has_partial_head()) co_return true;
      if (!co_await read_more_head(head_deadline)) co_return false;
    }
  }
}

progress session::parse_head() {
  if (wire_.in.empty()) return progress::incomplete;
  return head_parser_.parse(wire_.in.view(), head_limits_of(limits_));
}

// Some clients send an empty line after a body. That begins no request.
bool session::has_partial_head() const { return !wire_.in.empty() && wire_.in.view() != "\r\n"; }

task<bool> session::end_idleness(wire::input got) {
  if (got == wire::input::broken) co_return false;
  const bool ended = got == wire::input::ended;
  if (!ended && !connection_->expired()) co_return true;
  if (!ended && connection_->fresh() && !owner_.draining()) {
    co_await refuse(408, "no request arrived in time");
  } else {
    co_await wire_.close(false);
  }
  co_return false;
}

task<bool> session::read_more_head(time_point& deadline) {
  if (deadline == time_point()) deadline = time_after(now(), limits_.head_timeout);
  const wire::input got = co_await wire_.fill(deadline);
  if (got == wire::input::late) co_await refuse(408, "the request's head did not arrive in time");
  if (got == wire::input::ended) co_await refuse(400, "the connection ended inside a request's head");
  co_return got == wire::input::arrived;
}

task<> session::refuse(int status, std::string_view explanation) {
  const response refused = text(std::string(explanation), status);
  append_head(wire_.out, status, refused.headers, {.length = refused.body.size(), .close = true});
  // What is being refused may be a HEAD request, but nothing follows that the body could be taken for.
  wire_.out.append(refused.body);
  note_refusal(refused);
  return wire_.close(true);
}

const job& session::start_request() {
  const request_head& parsed = head_parser_.head();
  prepare(parsed, wire_.in.view());
  wire_.in.consume(parsed.size);
  body_.start(parsed, head_limits_of(limits_));
  owes_continue_ = parsed.expects_continue;
  body_abandoned_ = false;
  head_parser_ = {};

  if (limits_.max_requests != 0) {
    std::atomic<std::size_t>& admitted = owner_.server.requests_admitted;
    std::size_t count = admitted.load();
    while (count < limits_.max_requests && !holds_slot_) holds_slot_ = admitted.compare_exchange_weak(count, count + 1);
    if (!holds_slot_) owner_.figures.requests_shed.add(1);
  }
  in_flight_ = true;
  owner_.figures.requests_started.add(1);
  owner_.figures.requests_in_flight.add(1);
  return launch(*requests_, limits_.max_requests == 0 || holds_slot_);
}

void session::end_request() {
  note_written(wire_.take_count());
  if (std::exchange(in_flight_, false)) owner_.figures.requests_in_flight.add(-1);
  if (std::exchange(holds_slot_, false)) --owner_.server.requests_admitted;
}

task<> session::watch_over(const job& running) {
  // The responses before this one must not wait for it.
  if (!sending_ && aside_.done()) flush_aside();
  if (cancels_on_disconnect()) {
    while_running region(running);
    auto watch = [this] { return await_disconnection(); };
    if (auto ended = co_await region.run(watch); ended.failed()) co_await std::move(ended);
  }
  co_await running.join();
  co_await aside_.join();
}

task<> session::await_disconnection() {
  io::tcp_socket& socket = connection_->socket();
  if (!client_lost()) {
    static_cast<void>(co_await socket.wait_peer_closed().no_throw());
    while (!aside_.done()) co_await aside_.join();
    if (!sending_) probe();
    static_cast<void>(co_await socket.wait_error().no_throw());
  }
  lose_client();
}

// A client that has left and one that has only finished sending look the same, until they are sent something: the first
// answers with a reset. So send a byte that is bound to come next, whatever the handler does.
void session::probe() {
  if (!streaming()) {
    wire_.out.append("H");
    sent_first_byte_ = true;
  } else if (frame_.chunked) {
    wire_.out.append("0");    // a leading zero of the next chunk's size
    cut_needs_reset_ = true;  // or a lenient reader takes it for the last chunk
  }
  flush_aside();
}

void session::flush_aside() {
  if (wire_.try_flush()) return;
  aside_ = requests_->launch([this]() -> task<> {
    if (!co_await wire_.flush()) lose_client();
  });
}

void session::begin_response() {
  const bool open_ended = answer_has_body() && !answer_length();
  const bool unwanted = answer().status == 413 || (!streaming() && announced() > max_discarded);
  const bool may_never_end = owes_continue_ || body_abandoned_ || body_.state() == progress::refused;
  const bool body_in_the_way = body_.state() != progress::complete && (unwanted || may_never_end);
  const http::headers& fields = answer().headers;
  const bool asked = !header_text::is_constant(fields) && list_contains(fields.get("Connection").value_or(""), "close");

  const bool ends_by_closing = open_ended && !head().http_1_1;
  cut_needs_reset_ = ends_by_closing;
  frame_ = {.length = answer_length(),
            .chunked = open_ended && head().http_1_1,
            .close = !head().keep_alive || owner_.draining() || asked || body_in_the_way || ends_by_closing,
            .http_1_1 = head().http_1_1,
            .first_byte_sent = std::exchange(sent_first_byte_, false)};
  append_head(wire_.out, answer().status, fields, frame_);
}

// The usual case, which needs no waiting. If it gives false, `respond` does what is left.
bool session::try_respond() {
  if (remains() != remainder::send_whole || client_lost()) return false;
  if (body_.state() == progress::incomplete) skip_received_body();
  begin_response();
  if (!answer_has_body()) answer().body.clear();
  if (frame_.close || body_.state() != progress::complete || wire_.out.size() + answer().body.size() > batch_size) {
    return false;
  }
  wire_.out.append(answer().body);
  return true;
}

task<bool> session::respond() {
  if (client_lost()) co_return false;
  if (remains() == remainder::cut) {
    co_await wire_.flush();
    co_return false;
  }
  if (remains() == remainder::end_stream && frame_.chunked) append_last_chunk(wire_.out, answer_trailers());
  if (!co_await wire_.flush(remains() == remainder::send_whole ? answer().body : std::string_view())) co_return false;
  cut_needs_reset_ = false;
  end_request();
  // What follows may take long, and no longer counts under the cap on requests.
  std::string().swap(answer().body);

  if (!frame_.close) {
    if (co_await discard_body()) co_return true;
  }
  co_await wire_.close(head().keep_alive || body_.state() != progress::complete || !wire_.in.empty());
  co_return false;
}

void session::skip_received_body() {
  while (!next_body_piece().empty()) {
  }
}

task<bool> session::discard_body() {
  std::uint64_t discarded = 0;
  for (skip_received_body(); body_.state() == progress::incomplete; skip_received_body()) {
    if (body_abandoned_ || discarded + announced() > max_discarded) co_return false;
    if (co_await wire_.fill(wire_.progress_deadline()) != wire::input::arrived) co_return false;
    discarded += wire_.in.size();
  }
  co_return body_.state() == progress::complete;
}

}  // namespace heddle::http::detail
