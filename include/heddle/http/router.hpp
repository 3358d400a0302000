#pragma once

#include <heddle/http/handler.hpp>
#include <heddle/http/status.hpp>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>

namespace heddle::http {

namespace detail {
class route_table;
}

/// What can be set for one route.
struct route_options {
  /// The request's deadline, counted from when its head has arrived. It is in the context, and covers middleware,
  /// the handler, its children and a streamed body. Past it the request is cancelled and the client gets a 504.
  std::optional<std::chrono::nanoseconds> timeout{};
  /// If false, the request runs to its end even though the client has gone.
  bool cancel_on_disconnect = true;
  /// The most that `request::body` and `request::form` take, in place of the server's limit.
  std::optional<std::size_t> max_body_size{};
};

/// How a request ended.
struct summary {
  /// The response's status, or 499 if the request was cancelled before it had one.
  int status = 0;
  /// The size of the body, or of as much of it as was written.
  std::uint64_t body_size = 0;
  /// From the end of the request's head until the last of the response was handed to the connection.
  std::chrono::nanoseconds duration{};
  /// False if there was no response, or it was cut short. A whole body of up to 32 KiB is complete once the
  /// connection has it in its buffer.
  bool complete = false;
};

/// Chooses a handler by method and path, in a time that does not depend on how many routes there are.
///
/// A pattern is a path whose segments are literals, parameters (`/users/{id}`) or, last, a wildcard that takes the
/// rest (`/files/{path...}`). At each segment a literal is preferred to a parameter, and that to a wildcard. A wildcard
/// never takes text that could leave a folder or disguise a file's name: a leading, doubled or escaped slash, a `.` or
/// `..` segment, or a NUL.
///
/// A GET route also answers HEAD. A path without a route gets a 404; one with routes for other methods only gets a 405
/// with `Allow`, or for OPTIONS a 204.
class router {
 public:
  /// No routes.
  router();
  /// `other` can then only be assigned to or destroyed.
  router(router&& other) noexcept;
  /// As the move constructor.
  router& operator=(router&& other) noexcept;
  ~router();

  /// Adds a route. Throws `std::invalid_argument` if the method is unknown or the pattern is malformed or taken.
  router& add(std::string_view method, std::string_view pattern, handler fn, route_options options = {});
  /// `add` for GET, and so for HEAD.
  router& get(std::string_view pattern, handler fn, route_options options = {});
  /// `add` for POST.
  router& post(std::string_view pattern, handler fn, route_options options = {});
  /// `add` for PUT.
  router& put(std::string_view pattern, handler fn, route_options options = {});
  /// `add` for PATCH.
  router& patch(std::string_view pattern, handler fn, route_options options = {});
  /// `add` for DELETE.
  router& del(std::string_view pattern, handler fn, route_options options = {});
  /// `add` for every method that has no route of its own with this pattern.
  router& any(std::string_view pattern, handler fn, route_options options = {});

  /// Wraps every request in `around`, whether or not it has a route. The first added is the outermost.
  router& use(middleware around);

  /// Adds the routes of `inner` under `prefix`, such as "/admin". Its middleware and observers apply to them alone.
  router& mount(std::string_view prefix, router inner);

  /// Calls `observer` on the request's loop, in its context, when each request has ended, however it ended: the place
  /// for an access log or metrics. What it throws goes to the error handler. A head that is refused or late, and a
  /// connection that gets a 503, come as a request with no method, target or fields, and only to the outermost router's
  /// observers.
  router& on_finish(std::function<void(const request&, const summary&)> observer);

 private:
  friend detail::route_table;
  std::unique_ptr<detail::route_table> table_;
};

}  // namespace heddle::http
