#pragma once

#include <heddle/bridge/detail/report_once.hpp>
#include <heddle/bridge/trace_context.hpp>
#include <heddle/scope.hpp>
#include <heddle/time.hpp>

#include <concepts>
#include <cstdint>
#include <exception>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>

namespace heddle {

/// What identifies a request to logs and to other services.
struct request_info {
  /// Printable ASCII, from 1 to 200 characters.
  std::string id;
  /// The server's own span.
  trace_context trace;
  /// What logs and task dumps call its tasks, such as "GET /users/{id}". The text must last as long as any copy of the
  /// request's context, as a literal does.
  std::string_view name{};

  /// From the request's `X-Request-Id`, `traceparent` and `tracestate` headers; give an empty view for one that is
  /// absent. A missing or unfit id is replaced by a random one. The trace goes on in a new span, or else starts here.
  [[nodiscard]] static request_info from_headers(std::string_view id = {}, std::string_view traceparent = {},
                                                 std::string_view tracestate = {});
};

/// The key under which the context holds the request. Log lines show it as `request_id`.
extern const context_key<request_info> request_key;

/// The request that the current task works for, on whichever thread it runs, or null. Plain functions may call this.
/// The request's deadline is `current_deadline()`.
[[nodiscard]] inline const request_info* current_request() noexcept { return request_key.get(); }

/// How a request's scope ended.
enum class request_end : std::uint8_t {
  completed,  ///< The handler and all its children ended well.
  failed,     ///< The handler or a child threw.
  timed_out,  ///< The request's deadline passed.
  cancelled   ///< Its job, or the server's scope, was cancelled.
};

/// How a request ended, with what its handler gave.
template <class T>
struct request_result {
  /// How it ended.
  request_end end = request_end::cancelled;
  /// Set if it failed.
  std::exception_ptr failure{};
  /// Set if it completed, unless the handler gives nothing.
  std::optional<std::conditional_t<std::is_void_v<T>, std::monostate, T>> value{};
};

/// The timeout of a request that has no deadline.
inline constexpr duration no_timeout = duration::max();

namespace detail {

/// The callable of a request's job.
template <class Handle, class Finish>
class request_job {
  using value = call_result_t<Handle, scope&>;

 public:
  request_job(duration timeout, Handle&& handle, Finish&& finish)
      : timeout_(timeout), handle_(std::move(handle)), report_(std::move(finish)) {}

  task<> operator()() { return timeout_ == no_timeout ? run<block>() : run<timeout_block>(timeout_); }

 private:
  template <class Block, class... Limit>
  task<> run(Limit... limit) {
    Block region{limit...};
    auto in_scope = [this] { return with_scope(std::ref(handle_)); };
    outcome<value> ended = co_await region.run(in_scope);

    if (ended.completed()) {
      request_result<value> result{request_end::completed};
      if constexpr (!std::is_void_v<value>) result.value.emplace(std::move(ended.value()));
      report_(std::move(result));
    } else if (ended.failed()) {
      report_({request_end::failed, ended.failure()});
    } else if (region.was_cancelled_directly()) {
      report_({request_end::timed_out});
    } else {
      report_({request_end::cancelled});
      co_await end_as_cancelled();
    }
  }

  duration timeout_;
  Handle handle_;
  report_once<request_result<value>, Finish> report_;
};

}  // namespace detail

/// Runs one request of any server as a job of `server`: `handle(scope&)`, in a scope of its own, with `info` and the
/// deadline in its context. Gives that job, to be cancelled if the client goes away.
///
/// It may be called from a plain callback: make `server` an `owned_scope` on a dispatcher for the server's own thread.
/// Called from a task on that dispatcher, the request's first step runs inside the call.
///
/// `finish(request_result)` is the place to send the reply. It is called exactly once, however the request ends, on
/// `server`'s dispatcher, when the handler and all its children have ended. If the request never starts, it is told
/// `cancelled`, perhaps inside this call, even if that then throws `closed_error`. What it throws goes to the
/// error handler.
template <std::invocable<scope&> Handle, std::invocable<request_result<call_result_t<Handle, scope&>>> Finish>
job launch_request(scope& server, request_info info, duration timeout, Handle handle, Finish finish) {
  return server.launch_inline(request_key(std::move(info)),
                              detail::request_job<Handle, Finish>(timeout, std::move(handle), std::move(finish)));
}

}  // namespace heddle
