#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

namespace heddle::http {

/// The standard phrase of a status, such as "Not Found" for 404. Empty if the status has none.
[[nodiscard]] std::string_view reason_phrase(int status) noexcept;

/// An error that is meant for the client. If it escapes a handler, the response has its status, with its message as
/// plain text, and nothing is logged. The text of any other exception is never sent.
class status_error : public std::runtime_error {
 public:
  /// An empty message stands for the status's standard phrase.
  /// Throws `std::invalid_argument` unless the status is from 400 to 599.
  explicit status_error(int status, const std::string& message = {});

  /// The status of the response.
  [[nodiscard]] int status() const noexcept { return status_; }

 private:
  int status_;
};

/// A `status_error` whose status is part of its type, so that it can be caught, or derived from, on its own.
template <int Status>
  requires(Status >= 400 && Status <= 599)
class error_with_status : public status_error {
 public:
  /// An empty message stands for the status's standard phrase.
  explicit error_with_status(const std::string& message = {}) : status_error(Status, message) {}
};

/// 400: the request is malformed.
using bad_request = error_with_status<400>;
/// 403: the client may not do this.
using forbidden = error_with_status<403>;
/// 404: there is no such resource.
using not_found = error_with_status<404>;
/// 409: the request conflicts with the resource's state.
using conflict = error_with_status<409>;
/// 413: the request's body is over the limit.
using content_too_large = error_with_status<413>;
/// 415: the request's body is of the wrong media type.
using unsupported_media_type = error_with_status<415>;
/// 422: the request's body is well formed but makes no sense.
using unprocessable_content = error_with_status<422>;
/// 429: the client is over its rate.
using too_many_requests = error_with_status<429>;
/// 503: the server cannot do this now.
using service_unavailable = error_with_status<503>;

}  // namespace heddle::http
