#pragma once

#include <heddle/http/router.hpp>
#include <heddle/http/server_limits.hpp>

#include <functional>
#include <string>
#include <string_view>

namespace heddle::http {

/// What a `test_client` sends.
struct test_request {
  /// Such as "GET".
  std::string method = "GET";
  /// The path and query, encoded as they would travel.
  std::string target = "/";
  /// `Host` and `Content-Length` are added if they are missing.
  http::headers headers{};
  /// The whole body.
  std::string body{};
  /// Sees each piece of a streamed response as it is written. Returning false makes the client go away, which is how
  /// a test leaves a stream that has no end.
  std::function<bool(std::string_view piece)> on_piece{};
};

/// What a `test_client` got.
struct test_response {
  /// Zero if the connection would have been cut before any response.
  int status = 0;
  /// The fields that the handler and middleware set, without those that the server adds.
  http::headers headers{};
  /// The body, or as much of it as was written.
  std::string body{};
  /// The trailers of a streamed response.
  http::headers trailers{};
  /// False if the connection would have been cut.
  bool complete = false;
};

/// Calls a router's handlers in memory, with no socket and no thread, so that they can run in virtual time.
/// Parsing, routing, middleware, the request's scope, deadlines and errors are the server's own.
///
/// The handler runs on the caller's dispatcher. Cancelling a call is a client going away: it cancels the request,
/// unless its route opts out, and waits for it to end.
class test_client {
 public:
  /// Of `limits`, those on sizes apply.
  explicit test_client(router routes, server_limits limits = {}) : routes_(std::move(routes)), limits_(limits) {}

  /// Makes one request. Several may be under way at once.
  [[nodiscard]] task<test_response> send(test_request asked) const;

  /// Makes a GET request.
  [[nodiscard]] task<test_response> get(std::string target, headers fields = {}) const {
    return send({"GET", std::move(target), std::move(fields)});
  }

  /// Makes a POST request.
  [[nodiscard]] task<test_response> post(std::string target, std::string body, headers fields = {}) const {
    return send({"POST", std::move(target), std::move(fields), std::move(body)});
  }

 private:
  router routes_;
  server_limits limits_;
};

}  // namespace heddle::http
