#include "transfer.hpp"

#include <heddle/cancellation.hpp>
#include <heddle/on_exit.hpp>
#include <heddle/time.hpp>
#include <heddle/with_context.hpp>

#include <algorithm>
#include <cstdio>

namespace heddle::http::detail {

namespace {

using reason = client_error::reason;

/// libcurl is paused once this much of a streamed body is unread.
constexpr std::size_t read_ahead = std::size_t{64} << 10U;

constexpr duration shortest_look = std::chrono::milliseconds(5);

reason reason_for(CURLcode code) noexcept {
  switch (code) {
    case CURLE_COULDNT_RESOLVE_PROXY:
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_CONNECT:
    case CURLE_OPERATION_TIMEDOUT:  // The only timeout that libcurl is given is for connecting.
    case CURLE_PROXY:
      return reason::unreachable;
    case CURLE_SSL_CONNECT_ERROR:
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CERTPROBLEM:
    case CURLE_SSL_CACERT_BADFILE:
    case CURLE_SSL_CLIENTCERT:
      return reason::tls;
    case CURLE_UNSUPPORTED_PROTOCOL:
    case CURLE_WEIRD_SERVER_REPLY:
    case CURLE_TOO_MANY_REDIRECTS:
    case CURLE_BAD_CONTENT_ENCODING:
    case CURLE_URL_MALFORMAT:
    case CURLE_SEND_FAIL_REWIND:
      return reason::bad_response;
    default:
      return reason::interrupted;
  }
}

bool is_failure_to_connect(CURLcode code) noexcept {
  // In TLS 1.3 a server refuses the client's certificate after the request has left, without reading it.
  if (code == CURLE_SSL_CLIENTCERT) return false;
  return reason_for(code) == reason::unreachable || reason_for(code) == reason::tls;
}

auto woken_through(continuation<>& slot) {
  return from_callback(abandon_on_cancel, [&slot](continuation<> waiting) { slot = std::move(waiting); });
}

template <class Value>
Value info(CURL* easy, CURLINFO what) noexcept {
  Value value{};
  curl_easy_getinfo(easy, what, &value);
  return value;
}

}  // namespace

transfer::transfer(std::shared_ptr<engine> host, const client_request& request, const client_options& options,
                   body_mode mode)
    : engine_(std::move(host)),
      home_(*current_dispatcher()),
      request_(request),
      options_(options),
      easy_(engine_->take_handle()),
      settings_(easy_.get(), request, options),
      mode_(mode),
      unsent_(request.body),
      body_ended_(!request.producer) {
  error_text_.front() = '\0';
  install_callbacks();
  engine_->add(*this, easy_.get());
}

transfer::~transfer() {
  // A handle that was paused may still hold bytes of this response.
  const bool clean = ended_ && !failure_ && paused_ == 0;
  end();
  if (clean) engine_->recycle(std::move(easy_));
}

void transfer::end() noexcept {
  if (std::exchange(ended_, true)) return;
  engine_->remove(*this, easy_.get());
  uploader_.cancel();
  writer_.resume();
  reader_.resume();
}

void transfer::finished(CURLcode code) noexcept {
  guarded(this, false, [code](transfer& self) {
    if (self.status_ != 0 && (code == CURLE_OK || self.only_resend_failed(code))) return true;
    if (code == CURLE_OK) throw self.error(reason::interrupted, "the connection ended before the response's head did");
    const char* why = self.error_text_.front() != '\0' ? self.error_text_.data() : curl_easy_strerror(code);
    if (code == CURLE_URL_MALFORMAT && info<long>(self.easy_.get(), CURLINFO_REDIRECT_COUNT) == 0) {
      throw std::invalid_argument(std::string("heddle: a request's URL is malformed: ") + why);
    }
    throw self.error(self.cause_of(code), why);
  });
  end();
}

// libcurl drops the body of a 417 that answers `Expect: 100-continue`, and sets out to ask again with the same fields.
// `CURLOPT_MAXREDIRS` or `allow_send` stops that, unless connecting fails first.
bool transfer::only_resend_failed(CURLcode code) const noexcept {
  return status_ == 417 && (code == CURLE_TOO_MANY_REDIRECTS || code == CURLE_ABORTED_BY_CALLBACK ||
                            code == CURLE_SEND_FAIL_REWIND || is_failure_to_connect(code));
}

// Callers take a failure to connect to mean that nothing was sent. That is not so of the connection for a second
// attempt, or for a redirect.
reason transfer::cause_of(CURLcode code) const noexcept {
  if (awaiting_answer_ && (is_failure_to_connect(code) || code == CURLE_SEND_FAIL_REWIND)) return reason::interrupted;
  const reason cause = reason_for(code);
  return sent_ && cause == reason::unreachable ? reason::bad_response : cause;
}

void transfer::abandoned(std::exception_ptr why) noexcept {
  failure_ = std::move(why);
  end();
}

client_error transfer::error(reason cause, std::string_view why) const {
  std::string message = "heddle: " + summarize(request_) + " failed: ";
  append_escaped(message, why);
  return {cause, message};
}

void transfer::resume(int direction) noexcept {
  if (ended_ || (paused_ & direction) == 0) return;
  paused_ &= ~direction;
  // This may call back at once with what it had held, and be paused again.
  const CURLcode code = curl_easy_pause(easy_.get(), paused_);
  if (code != CURLE_OK) finished(code);
}

// Receiving.

task<> transfer::wait_for_head() {
  co_await wait_until([](const transfer& self) { return self.status_ != 0; });
  if (status_ == 0) std::rethrow_exception(failure_);
}

task<response> transfer::whole_response() {
  co_await wait_until([](const transfer& self) { return self.ended_; });
  if (failure_) std::rethrow_exception(failure_);
  co_return response{status_, std::move(head_.fields), std::move(received_)};
}

task<std::string_view> transfer::read() {
  return with_context(home_, [this] { return read_here(); });
}

task<std::string_view> transfer::read_here() {
  co_await cancellation_point();
  co_await wait_until([](const transfer& self) { return !self.received_.empty(); });
  if (received_.empty() && failure_) std::rethrow_exception(failure_);
  piece_.clear();
  piece_.swap(received_);
  resume(CURLPAUSE_RECV);
  co_return piece_;
}

// libcurl's own test for a stall is an average speed, which a quiet stream of events would fail. Looking at the byte
// counts now and then costs nothing while they move.
task<> transfer::wait_until(bool (*reached)(const transfer&)) {
  curl_off_t moved = -1;
  duration quiet{};
  while (!ended_ && !reached(*this)) {
    if (quiet > options_.idle_timeout) {
      failure_ = std::make_exception_ptr(error(reason::stalled, "the server was silent for longer than idle_timeout"));
      co_return end();
    }
    const duration interval = upload_refused() ? shortest_look : std::max(options_.idle_timeout / 8, shortest_look);
    timeout_block pause(interval);
    auto news = co_await pause.run([this] { return woken_through(reader_); });
    if (!pause.expired(news)) {
      co_await std::move(news);
      continue;
    }
    // Until it has a connection, there is no server to be silent.
    if (!sent_) continue;
    // libcurl does not finish a transfer whose upload is paused, and does not say that the response is complete.
    if (upload_refused()) resume(CURLPAUSE_SEND);
    const bool waits_for_producer = (paused_ & CURLPAUSE_SEND) != 0 && !upload_refused();
    const curl_off_t before = std::exchange(moved, bytes_moved());
    quiet = moved == before && !waits_for_producer ? quiet + interval : duration();
  }
}

curl_off_t transfer::bytes_moved() const noexcept {
  return info<curl_off_t>(easy_.get(), CURLINFO_SIZE_DOWNLOAD_T) +
         info<curl_off_t>(easy_.get(), CURLINFO_SIZE_UPLOAD_T) + info<long>(easy_.get(), CURLINFO_HEADER_SIZE);
}

void transfer::take_head_line(std::string_view line) {
  awaiting_answer_ = false;
  if (status_ != 0) return;
  try {
    if (!head_.take(line)) return;
  } catch (const std::length_error& excess) {
    throw error(reason::too_large, excess.what());
  } catch (const std::invalid_argument&) {
    throw error(reason::bad_response, "the response has a malformed header");
  }
  const auto code = static_cast<int>(info<long>(easy_.get(), CURLINFO_RESPONSE_CODE));
  const bool followed =
      settings_.follows_redirects() && code / 100 == 3 && !head_.fields.get("Location").value_or("").empty();
  if (code < 200 || followed) return;
  status_ = code;
  if (upload_refused()) uploader_.cancel();
  if (mode_ == body_mode::streamed || upload_refused()) reader_.resume();
}

std::size_t transfer::take_body(std::string_view bytes) {
  if (status_ == 0) throw error(reason::bad_response, "the response has a body but no final status");
  if (mode_ == body_mode::streamed) {
    if (received_.size() >= read_ahead) {
      paused_ |= CURLPAUSE_RECV;
      return CURL_WRITEFUNC_PAUSE;
    }
    reader_.resume();
  } else {
    const auto declared = info<curl_off_t>(easy_.get(), CURLINFO_CONTENT_LENGTH_DOWNLOAD_T);
    if (std::max<std::uint64_t>(received_.size() + bytes.size(), std::max<curl_off_t>(declared, 0)) >
        options_.max_body_size) {
      throw error(reason::too_large, "the response's body is over " + std::to_string(options_.max_body_size) +
                                         " bytes: raise max_body_size, or read it with stream");
    }
  }
  received_ += bytes;
  return bytes.size();
}

// Sending.

void transfer::start_upload(scope& helpers, dispatcher& where) {
  uploader_ = helpers.launch_daemon(&transfer::upload, this, std::ref(where));
}

task<> transfer::upload(dispatcher& where) {
  co_await with_context(where, [this] { return request_.producer(*this); });
  if (body_taken_ != settings_.declared_length().value_or(body_taken_)) {
    throw std::length_error("heddle: a request's producer wrote less than its Content-Length");
  }
  body_ended_ = true;
  resume(CURLPAUSE_SEND);
}

task<> transfer::write(std::string_view bytes) {
  return with_context(home_, [this, bytes] { return write_here(bytes); });
}

task<> transfer::write_here(std::string_view bytes) {
  co_await cancellation_point();
  if (const auto declared = settings_.declared_length(); declared && bytes.size() > *declared - body_taken_) {
    throw std::length_error("heddle: a request's producer wrote more than its Content-Length");
  }
  const on_exit give_back([this] { unsent_ = {}; });
  unsent_ = bytes;
  if (!bytes.empty()) resume(CURLPAUSE_SEND);
  while (!unsent_.empty() && !ended_) co_await woken_through(writer_);
  if (!unsent_.empty()) throw cancelled_error();
}

std::size_t transfer::give_body(char* room, std::size_t size) noexcept {
  if (unsent_.empty() && !body_ended_) {
    paused_ |= CURLPAUSE_SEND;
    return CURL_READFUNC_PAUSE;
  }
  const std::size_t count = unsent_.copy(room, size);
  unsent_.remove_prefix(count);
  body_taken_ += count;
  if (unsent_.empty()) writer_.resume();
  return count;
}

// When a connection that it reused ends with no answer, libcurl sends the request again, whatever its method.
bool transfer::allow_send() {
  if (status_ != 0) return false;
  if (std::exchange(awaiting_answer_, true) && (!is_idempotent(request_.method) || body_is_spent())) {
    throw error(reason::interrupted, "the connection ended with no answer, and the request is not safe to repeat");
  }
  sent_ = true;
  return true;
}

template <class Result, class Step>
Result transfer::guarded(void* self, Result refusal, Step step) noexcept {
  auto& called = *static_cast<transfer*>(self);
  try {
    return step(called);
  } catch (...) {
    if (!called.failure_) called.failure_ = std::current_exception();
    return refusal;
  }
}

void transfer::install_callbacks() noexcept {
  const curl_write_callback on_head = [](char* data, std::size_t, std::size_t size, void* user) {
    return guarded<std::size_t>(user, CURL_WRITEFUNC_ERROR, [&](transfer& self) {
      self.take_head_line({data, size});
      return size;
    });
  };
  const curl_write_callback on_body = [](char* data, std::size_t, std::size_t size, void* user) {
    return guarded<std::size_t>(user, CURL_WRITEFUNC_ERROR,
                                [&](transfer& self) { return self.take_body({data, size}); });
  };
  const curl_prereq_callback on_send = [](void* user, char*, char*, int, int) {
    return guarded(user, CURL_PREREQFUNC_ABORT,
                   [](transfer& self) { return self.allow_send() ? CURL_PREREQFUNC_OK : CURL_PREREQFUNC_ABORT; });
  };
  const curl_read_callback on_room = [](char* room, std::size_t, std::size_t size, void* user) {
    return static_cast<transfer*>(user)->give_body(room, size);
  };
  const curl_seek_callback on_rewind = [](void* user, curl_off_t offset, int origin) {
    auto& self = *static_cast<transfer*>(user);
    if (offset != 0 || origin != SEEK_SET || self.body_is_spent()) return CURL_SEEKFUNC_FAIL;
    if (!self.request_.producer) self.unsent_ = self.request_.body;
    return CURL_SEEKFUNC_OK;
  };
  const curl_trailer_callback on_last_chunk = [](curl_slist** lines, void* user) {
    return guarded(user, CURL_TRAILERFUNC_ABORT, [&](transfer& self) {
      // Unlike a header, an empty trailer keeps its colon and space, or libcurl leaves it out.
      for (const field each : self.trailers_) {
        *lines = with_line(*lines, std::string(each.name).append(": ").append(each.value).c_str());
      }
      return CURL_TRAILERFUNC_OK;
    });
  };

  const auto install = [this](CURLoption function, auto callback, CURLoption data) {
    curl_easy_setopt(easy_.get(), function, callback);
    curl_easy_setopt(easy_.get(), data, this);
  };
  install(CURLOPT_HEADERFUNCTION, on_head, CURLOPT_HEADERDATA);
  install(CURLOPT_WRITEFUNCTION, on_body, CURLOPT_WRITEDATA);
  install(CURLOPT_PREREQFUNCTION, on_send, CURLOPT_PREREQDATA);
  install(CURLOPT_READFUNCTION, on_room, CURLOPT_READDATA);
  install(CURLOPT_SEEKFUNCTION, on_rewind, CURLOPT_SEEKDATA);
  if (request_.producer) install(CURLOPT_TRAILERFUNCTION, on_last_chunk, CURLOPT_TRAILERDATA);
  curl_easy_setopt(easy_.get(), CURLOPT_ERRORBUFFER, error_text_.data());
}

}  // namespace heddle::http::detail
