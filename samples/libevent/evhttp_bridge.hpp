#pragma once

// Coroutine handlers for libevent's HTTP server.

#include <heddle/clock.hpp>
#include <heddle/scope.hpp>

#include <event2/http.h>

#include <functional>
#include <string>

/// Gives each request of an `evhttp` a request scope, on that server's own thread. A request is cancelled if its client
/// closes the connection, or only its sending side, which looks the same from here. It is answered with 500 if it
/// fails, 503 if it is cancelled and 504 if it runs out of time.
///
/// End the jobs of `requests` before this is destroyed, and destroy this before the server is freed.
class evhttp_bridge {
 public:
  /// Gives the body of a plain-text answer. It may use `request` whenever it is on the server's thread.
  using handler = std::function<heddle::task<std::string>(evhttp_request& request, heddle::scope& children)>;

  /// `requests` must be on an `event_dispatcher` for the server's base.
  evhttp_bridge(evhttp& server, heddle::scope& requests, heddle::duration timeout, handler handle);
  evhttp_bridge(const evhttp_bridge&) = delete;
  evhttp_bridge& operator=(const evhttp_bridge&) = delete;
  ~evhttp_bridge() { evhttp_set_gencb(&server_, nullptr, nullptr); }

 private:
  static void on_request(evhttp_request* request, void* self) noexcept;

  evhttp& server_;
  heddle::scope& requests_;
  heddle::duration timeout_;
  handler handle_;
};
