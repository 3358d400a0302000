#pragma once

#include <heddle/http/headers.hpp>
#include <heddle/task.hpp>

#include <concepts>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

namespace heddle::http {

/// Where a streamed response's body is written.
class body_writer {
 public:
  /// Sends `bytes`, waiting while the client is slow, so that nothing piles up in memory. The first call sends the
  /// response's head too, even if `bytes` is empty; a failure before it is still an ordinary error response.
  ///
  /// One call at a time. If the client has gone or has stopped reading, the request is cancelled (or, on a route that
  /// opted out, this throws `client_gone`). If cancelled, a first part of `bytes` may have been sent.
  [[nodiscard]] virtual task<> write(std::string_view bytes) = 0;

  /// Sends fields after the body. They are dropped if the response is not chunked.
  virtual void set_trailers(headers trailers) = 0;

  body_writer(const body_writer&) = delete;
  body_writer& operator=(const body_writer&) = delete;

 protected:
  body_writer() = default;
  ~body_writer() = default;
};

/// A callable that writes a response's body. The request's scope keeps it, as it does an object from `scope::make`.
class body_producer {
 public:
  /// None: the response's body is its string.
  body_producer() = default;

  /// `produce` runs in the request's scope, once the handler has returned. For a HEAD request it does not run.
  template <class Fn>
    requires std::same_as<std::invoke_result_t<Fn&, body_writer&>, task<>>
  body_producer(Fn produce) : held_(std::make_unique<holder<Fn>>(std::move(produce))) {}  // NOLINT(*-explicit-*)

  /// Whether there is one.
  explicit operator bool() const noexcept { return held_ != nullptr; }
  /// Runs it. Middleware can wrap a producer in another. If cancelled, what it wrote stays written.
  task<> operator()(body_writer& out) const { return held_->run(out); }

 private:
  struct erased {
    virtual ~erased() = default;
    virtual task<> run(body_writer& out) = 0;
  };
  template <class Fn>
  struct holder final : erased {
    explicit holder(Fn fn) : produce(std::move(fn)) {}
    task<> run(body_writer& out) override { return produce(out); }
    Fn produce;
  };

  std::unique_ptr<erased> held_;
};

/// What a handler answers with.
///
/// The server adds `Date` and does the framing. It replaces `Content-Length`, except on a streamed response, which is
/// then held to that length instead of being chunked, and on an answer to HEAD that has no body.
/// `Connection: close` closes the connection afterwards.
struct response {
  /// From 200 to 599. A 204, 205 or 304 is sent without its body.
  int status = 200;
  /// The header fields.
  http::headers headers{};
  /// The whole body, unless there is a producer.
  std::string body{};
  /// Writes the body piece by piece: see `stream`.
  body_producer producer{};
};

namespace detail {
inline constexpr std::string_view plain_text_type = "Content-Type: text/plain; charset=utf-8\r\n";
}

/// A `text/plain` response in UTF-8. A handler that returns a string gives the same.
[[nodiscard]] inline response text(std::string body, int status = 200) {
  return {status, detail::header_text::constant(detail::plain_text_type), std::move(body)};
}

/// A `text/html` response in UTF-8. `body` is sent as it is: escape what came from a user.
[[nodiscard]] inline response html(std::string body, int status = 200) {
  return {status, detail::header_text::constant("Content-Type: text/html; charset=utf-8\r\n"), std::move(body)};
}

/// An `application/json` response, from text that is already JSON.
[[nodiscard]] inline response json(std::string body, int status = 200) {
  return {status, detail::header_text::constant("Content-Type: application/json\r\n"), std::move(body)};
}

/// A response that sends the client to `location`. Throws `std::invalid_argument` if that holds a line break.
[[nodiscard]] inline response redirect(std::string_view location, int status = 303) {
  return {status, {{"Location", location}}};
}

/// A response whose body `produce` writes as it is made. If `produce` fails after its first write, the connection is
/// cut, so that the client cannot take a part for the whole.
[[nodiscard]] inline response stream(std::string_view content_type, body_producer produce) {
  return {200, {{"Content-Type", content_type}}, {}, std::move(produce)};
}

}  // namespace heddle::http
