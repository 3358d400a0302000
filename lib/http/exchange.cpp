#include "exchange.hpp"

#include <heddle/cancellation.hpp>
#include <heddle/with_context.hpp>

#include <stdexcept>

#include "raised_flag.hpp"
#include "syntax.hpp"

namespace heddle::http::detail {
namespace {

// Never sent: nginx's number for a client that left, which log readers know.
constexpr int abandoned = 499;

response plain(int status) { return text(std::string(reason_phrase(status)), status); }

std::optional<std::uint64_t> declared_length(const headers& fields) {
  const auto declared = fields.get("Content-Length");
  if (!declared) return std::nullopt;
  const std::optional<std::uint64_t> length = parse_length(*declared);
  if (!length) throw std::invalid_argument("heddle: a response's Content-Length must be a decimal number");
  return length;
}

}  // namespace

void exchange::prepare(const request_head& head, std::string_view text) {
  prepared_ = true;
  head_ = head;
  text_.clear();
  text_.append(text.data(), std::max(head.fields.start, head.host.start + head.host.size));
  header_text::copy(headers_, head.fields.in(text));
  largest_head_ = std::max<std::size_t>(largest_head_, head.size);
  find_route(head.path.in(text));
}

// The look-up reads the original, because reading a copy that has only just been written stalls the processor.
void exchange::find_route(std::string_view original_path) {
  const std::string_view raw = head_.path.in(text_);
  path_ = raw;
  match_.route.reset();
  match_.allowed = head_.method == options_method && raw == "*" ? routes_.methods : method_set();
  if (!routes_.trie.find_literal(head_.method, original_path, match_)) {
    path_ = canonical_path(raw, canonical_);
    routes_.trie.find(head_.method, path_, match_);
  }
  route_ = match_.route ? &routes_.routes[*match_.route] : nullptr;

  if (path_.data() == raw.data() || !path_.contains('%')) return;
  for (std::size_t i = 0; route_ != nullptr && i < route_->parameter_names.size(); ++i) {
    decoded_parameters_.push_back(url_decode({match_.captures[i].start, match_.captures[i].size}));
  }
}

request_info exchange::identify() const {
  if (!head_.has_trace_fields) return request_info::from_headers();
  const auto parents = headers_.get_all("traceparent");
  std::string state;
  for (const auto part : headers_.get_all("tracestate")) state.append(state.empty() ? "" : ",").append(part);
  return request_info::from_headers(headers_.get("X-Request-Id").value_or(""), parents.size() == 1 ? parents[0] : "",
                                    state);
}

const job& exchange::launch(heddle::scope& connection, bool admitted) {
  admitted_ = admitted;
  loop_ = current_dispatcher();
  if (!routes_.observers.empty() || (route_ != nullptr && !route_->observers.empty())) began_ = now();
  const duration timeout = route_ != nullptr && route_->options.timeout ? *route_->options.timeout : no_timeout;
  request_info info = identify();
  if (route_ != nullptr) info.name = route_->task_name;
  job_ = launch_request(
      connection, std::move(info), timeout, [this](heddle::scope& own) { return handle(own); },
      [this](const request_result<void>& result) { finish(result); });
  return job_;
}

task<> exchange::handle(heddle::scope& own) {
  static const handler without_route = [](request& incoming) {
    const auto& self = static_cast<const exchange&>(incoming);
    return answer_without_route(self.head_.method, self.match_.allowed);
  };
  scope_ = &own;
  info_ = current_request();
  if (admitted_ && head_.query.size != 0) query_ = parameters(head_.query.in(text_));
  const handler& chosen = route_ != nullptr ? route_->answer : without_route;
  co_await show_as(chosen.made_at());
  if (!admitted_) {
    answer_ = plain(503);
    answer_.headers.add("Retry-After", "1");
  } else if (!routes_.wrappers.empty() || !chosen.answer_at_once(*this, answer_)) {
    answer_ = co_await next(routes_.wrappers, chosen, *this)();
  }
  // The scope destroys its captures: before the objects that they may use, and as a failure if the request fails.
  const body_producer* const producer =
      answer_.producer ? &own.make<body_producer>(std::move(answer_.producer)) : nullptr;
  settle_answer(producer != nullptr);
  if (producer != nullptr && answer_has_body()) co_await produce_body(*producer);
}

void exchange::settle_answer(bool streamed) {
  if (answer_.status < 200 || answer_.status > 599) {
    throw std::invalid_argument("heddle: a response's status must be from 200 to 599, not " +
                                std::to_string(answer_.status));
  }
  if (status_forbids_body()) {
    // A 205 is the one of these that a client reads up to the end of the connection, unless told its length.
    answer_length_ = answer_.status == 205 ? std::optional<std::uint64_t>(0) : std::nullopt;
  } else if (streamed) {
    answer_length_ = declared_length(answer_.headers);
  } else if (head_.method == head_method && answer_.body.empty()) {
    answer_length_ = declared_length(answer_.headers).value_or(0);
  } else {
    answer_length_ = answer_.body.size();
  }
}

task<> exchange::produce_body(const body_producer& producer) {
  co_await producer(*this);
  if (answer_length_ && sent_ != *answer_length_) {
    throw std::logic_error("heddle: a streamed body ended short of the Content-Length that its response gave");
  }
  if (!streaming_) co_await write({});
}

void exchange::lose_client() {
  client_lost_ = true;
  if (cancels_on_disconnect()) job_.cancel();
}

task<> exchange::meet_lost_client() {
  lose_client();
  if (job_ == job()) {
    // This is still the request's first step, inside `launch`, which has yet to be given the job.
    co_await yield();
    lose_client();
  }
  co_await cancellation_point();
  throw client_gone();
}

task<> exchange::write(std::string_view bytes) {
  return with_context(*loop_, [this, bytes] { return write_on_loop(bytes); });
}

task<> exchange::write_on_loop(std::string_view bytes) {
  co_await cancellation_point();
  if (writing_) throw std::logic_error("heddle: two tasks write one response at once: let one of them do the writing");
  const raised_flag busy(writing_);
  if (answer_length_ && bytes.size() > *answer_length_ - sent_) {
    throw std::logic_error("heddle: a streamed body is longer than the Content-Length that its response gave");
  }
  co_await send(bytes);
}

task<std::string_view> exchange::read_on_loop() {
  co_await cancellation_point();
  if (reading_) throw std::logic_error("heddle: two tasks read one request at once: let one of them do the reading");
  const raised_flag busy(reading_);
  co_return co_await receive();
}

void exchange::finish(const request_result<void>& result) {
  if (result.end == request_end::completed) {
    remains_ = streaming_ ? remainder::end_stream : remainder::send_whole;
  } else {
    std::optional<response> instead;
    if (result.end == request_end::failed) instead = answer_to(result.failure);
    if (result.end == request_end::timed_out) instead = plain(504);
    remains_ = instead && !streaming_ ? remainder::send_whole : remainder::cut;
    if (remains_ == remainder::send_whole) {
      answer_ = std::move(*instead);
      settle_answer(false);
    }
  }
  if (!began_ || info_ == nullptr) return;
  if (remains_ == remainder::send_whole && answer_has_body() && !client_lost_) {
    if (answer_.body.size() > buffered_size_) {
      awaited_in_ = current_context().values();
      return;
    }
    sent_ = answer_.body.size();
  }
  const bool cut = remains_ == remainder::cut;
  tell_observers(cut && !streaming_ ? abandoned : answer_.status, !cut && !client_lost_);
}

void exchange::tell_observers_late(std::size_t written) {
  // Not `with_context`, since a connection that is cancelled gets here from a destructor.
  const values_block inside(*std::exchange(awaited_in_, std::nullopt));
  sent_ = written;
  tell_observers(answer_.status, written == answer_.body.size());
}

void exchange::note_refusal(const response& refused) {
  if (routes_.observers.empty()) return;
  head_ = {};
  path_ = {};
  headers_ = {};
  route_ = nullptr;
  const values_block inside(request_key(request_info::from_headers()));
  info_ = current_request();
  began_ = now();
  sent_ = refused.body.size();
  tell_observers(refused.status, true);
  reset();
}

std::optional<response> exchange::answer_to(const std::exception_ptr& failure) const {
  try {
    std::rethrow_exception(failure);
  } catch (const client_gone&) {
    return std::nullopt;
  } catch (const status_error& error) {
    if (streaming_) report("failed after its head was sent");
    return text(error.what(), error.status());
  } catch (...) {
    report("failed");
    return plain(500);
  }
}

// Reports the exception being handled, nested in one that says which request it was. The query may hold secrets.
void exchange::report(const std::string& what) const {
  const std::string which = std::string(method()) + " " + std::string(head_.path.in(text_)) + " (request " +
                            (info_ != nullptr ? info_->id : "unknown") + ") ";
  try {
    std::throw_with_nested(std::runtime_error(which + what + ": " + describe(std::current_exception())));
  } catch (...) {
    report_failure(std::current_exception());
  }
}

void exchange::tell_observers(int status, bool complete) const {
  const summary how{status, sent_, now() - *began_, complete};
  const auto tell = [&](const std::vector<observer>& observers) {
    for (const observer& observe : observers) {
      try {
        observe(*this, how);
      } catch (...) {
        report("was given to an observer that failed");
      }
    }
  };
  if (route_ != nullptr) tell(route_->observers);
  tell(routes_.observers);
}

void exchange::reset() {
  // Assigning an empty string would keep the old one's memory.
  std::destroy_at(&answer_);
  std::construct_at(&answer_);
  prepared_ = false;
  if (head_.query.size != 0) query_ = {};
  if (head_.chunked) request_trailers_ = {};
  if (!answer_trailers_.empty()) answer_trailers_ = {};
  decoded_parameters_.clear();
  job_ = {};
  client_lost_ = false;
  info_ = nullptr;
  began_.reset();
  sent_ = 0;
  streaming_ = false;
}

}  // namespace heddle::http::detail
