#pragma once

#include <heddle/http/headers.hpp>
#include <heddle/http/url_encoding.hpp>
#include <heddle/scope.hpp>
#include <heddle/task.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

namespace heddle::http {

/// What a server is doing, over all its loops.
struct server_stats {
  /// Connections now open.
  std::size_t connections = 0;
  /// Requests that have begun, and whose response has yet to be written.
  std::size_t requests_in_flight = 0;
  /// Connections accepted since the start.
  std::uint64_t connections_accepted = 0;
  /// Requests begun since the start.
  std::uint64_t requests_started = 0;
  /// Connections and requests that were turned away because a cap was reached.
  std::uint64_t shed = 0;
};

/// The client went away, or stopped reading, on a route that opted out of being cancelled for that.
/// If it escapes the handler, nothing is logged.
class client_gone : public std::runtime_error {
 public:
  client_gone() : std::runtime_error("heddle: the client has gone") {}
};

/// The request that a handler is answering. It, and every view that it gives, lasts until the request's scope has
/// ended. The const members may be called from any of the request's tasks, on any thread.
class request {
 public:
  request(const request&) = delete;
  request& operator=(const request&) = delete;

  /// Such as "GET". Empty for an observer of a head that was refused.
  [[nodiscard]] std::string_view method() const;
  /// The target as the client sent it, such as "/search?q=two+words".
  [[nodiscard]] std::string_view target() const;
  /// The target's path as routes see it: decoded, with `.` and `..` resolved. Only `%2F` and `%25` stay escaped, so
  /// every slash in it ends a segment.
  [[nodiscard]] std::string_view path() const;
  /// The target's query, decoded.
  [[nodiscard]] const parameters& query() const;
  /// The host that the client asked for, with its port if it gave one. It is the client's word: don't trust it.
  [[nodiscard]] std::string_view host() const;
  /// "HTTP/1.1" or "HTTP/1.0".
  [[nodiscard]] std::string_view version() const;

  /// The header fields.
  [[nodiscard]] const http::headers& headers() const;
  /// The header fields, which middleware may change before it calls `next`.
  [[nodiscard]] http::headers& headers();
  /// The value of the first header field with this name, in any case.
  [[nodiscard]] std::optional<std::string_view> header(std::string_view name) const { return headers().get(name); }

  /// The pattern of the route that matched, such as "/users/{id}". Empty if none did.
  [[nodiscard]] std::string_view route() const;

  /// The decoded text that `{name}` or `{name...}` matched in the route, as a `T`.
  /// Throws `bad_request` if it is not a `T`, and `std::invalid_argument` if the route has no such parameter.
  template <parameter_value T = std::string_view>
  [[nodiscard]] T param(std::string_view name) const {
    return detail::parse_parameter<T>(name, param_text(name));
  }

  /// Reads the next piece of the body, which stays valid until the next read. Gives an empty one at the end.
  /// The client is not read from any faster than this is called, and there is no limit on the total.
  ///
  /// One read at a time. Throws a `status_error` if the body is malformed or cut short (400), or stalls (408).
  /// If cancelled, nothing was taken.
  [[nodiscard]] task<std::string_view> read();

  /// Reads all that is left of the body. Fails as `read` does, and with `content_too_large` as soon as the body is
  /// known to be over the route's or server's limit. If cancelled, what it had read so far is dropped.
  [[nodiscard]] task<std::string> body();

  /// Reads the body as `body` does and decodes it as a form. Throws `unsupported_media_type` unless it is
  /// `application/x-www-form-urlencoded`.
  [[nodiscard]] task<parameters> form();

  /// The fields that followed a chunked body. Empty until the body has been read to its end.
  [[nodiscard]] const http::headers& trailers() const;

  /// The request's scope. Its children are cancelled with the request, and a failure in one fails the request.
  /// The response is not complete until they have ended; they outlive the handler's own locals.
  [[nodiscard]] heddle::scope& scope() const;

  /// The client's `X-Request-Id`, or a generated one. It is also in the context: see `current_request`.
  [[nodiscard]] std::string_view id() const;

  /// The IP address at the other end of the connection, which behind a proxy is the proxy's.
  [[nodiscard]] std::string peer_address() const;
  /// Whether the request came over TLS.
  [[nodiscard]] bool secure() const;
  /// The figures of the server that took the request.
  [[nodiscard]] http::server_stats server_stats() const;

 protected:
  request() = default;
  ~request() = default;

 private:
  [[nodiscard]] std::string_view param_text(std::string_view name) const;
};

}  // namespace heddle::http
