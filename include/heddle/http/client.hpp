#pragma once

// The HTTP client. Link `heddle::http_client`, which needs libcurl.

#include <heddle/clock.hpp>
#include <heddle/http/headers.hpp>
#include <heddle/http/response.hpp>
#include <heddle/invoke.hpp>
#include <heddle/task.hpp>

#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

namespace heddle::http {

/// How a client behaves, for all its requests.
struct client_options {
  /// The largest response body that is read whole. A streamed one has no limit.
  std::size_t max_body_size = std::size_t{16} << 20U;
  /// How long looking up the host, connecting and the TLS handshake may take together.
  duration connect_timeout = std::chrono::seconds(10);
  /// How long a request may wait for a server that neither sends nor takes a byte. The wait for a connection does
  /// not count. To limit a whole request, use `with_timeout`.
  duration idle_timeout = std::chrono::seconds(60);
  /// How many redirects a GET, HEAD, POST or PUT follows. With zero, another method, or a GET that has a body, a
  /// redirect is the response.
  int max_redirects = 0;
  /// The most connections that each loop opens to one host, with further requests waiting. Zero means no limit.
  std::size_t max_connections_per_host = 0;
  /// The most connections that each loop keeps for later requests.
  std::size_t max_idle_connections = 256;
  /// A PEM file of the certificates to trust in place of the system's. A server's is always verified.
  std::string ca_file{};
  /// PEM files of the certificate and key to show to a server that asks for one.
  std::string certificate_file{};
  /// The key of `certificate_file`, unless that file holds it too.
  std::string key_file{};
  /// The URL of a proxy, or an empty string for none. By default `http_proxy`, `https_proxy` and `no_proxy` decide.
  std::optional<std::string> proxy{};
  /// Whether to send the current request's `traceparent`, `tracestate` and `X-Request-Id`, and the time left until the
  /// current deadline as `X-Request-Timeout-Ms`. A field that the request already has is left as it is.
  bool pass_on_context = true;
};

/// What to ask of a server.
struct client_request {
  /// Such as "GET".
  std::string method = "GET";
  /// Starts with `http://` or `https://`. Put users' text into it with `url_encode`.
  std::string url{};
  /// The client adds `Host` and does the framing. It replaces `Content-Length`, except on a streamed body, which is
  /// then held to that length instead of being chunked.
  http::headers headers{};
  /// The whole body, unless there is a producer.
  std::string body{};
  /// Writes the body piece by piece, on the caller's dispatcher, no faster than the server takes it. If it fails, the
  /// connection is cut, so that the server cannot take a part for the whole. It is cancelled if the server refuses the
  /// request before the body has ended.
  body_producer producer{};
};

/// A request got no response, or only a part of one. A response with an error status is not one of these.
class client_error : public std::runtime_error {
 public:
  /// What went wrong.
  enum class reason : std::uint8_t {
    unreachable,  ///< The host was not found, or no connection was made in time. Nothing was sent.
    tls,          ///< The handshake failed, or the server's certificate is not to be trusted.
    interrupted,  ///< The connection was lost. The server may have acted on the request.
    stalled,      ///< Nothing moved for `idle_timeout`.
    too_large,    ///< The response's head, or a body that is read whole, is over the limit.
    bad_response  ///< The answer is not HTTP, or is a redirect that cannot be followed.
  };

  /// `message` is what `what` gives.
  client_error(reason cause, const std::string& message) : std::runtime_error(message), cause_(cause) {}

  /// What went wrong.
  [[nodiscard]] reason cause() const noexcept { return cause_; }

 private:
  reason cause_;
};

/// A response whose head has come, and whose body is read piece by piece. It is lent by `client::stream`.
class response_reader {
 public:
  response_reader(const response_reader&) = delete;
  response_reader& operator=(const response_reader&) = delete;

  /// Such as 200.
  [[nodiscard]] virtual int status() const noexcept = 0;
  /// The header fields.
  [[nodiscard]] virtual const http::headers& headers() const noexcept = 0;

  /// Reads the next piece of the body, which stays valid until the next read. Gives an empty one at the end.
  /// The server is not read from any faster than this is called.
  ///
  /// One read at a time. Throws `client_error` if the body is cut short or stalls. If cancelled, nothing was taken.
  [[nodiscard]] virtual task<std::string_view> read() = 0;

 protected:
  response_reader() = default;
  ~response_reader() = default;
};

/// An HTTP/1.1 client that keeps connections for reuse. Copies share them, and any task may use one, on any thread.
///
/// A request runs on the caller's loop, or from a pool, on the loop that the work came from. Each loop has its own
/// connections, and a job of the runtime's that serves them. Both end once the last copy is destroyed or the runtime
/// shuts down, so a loop of your own must keep running, or be drained, until then.
class client {
 public:
  /// Opens nothing yet. Callable outside a task.
  explicit client(client_options options = {});

  /// Sends `request` and gives the whole response, whatever its status.
  ///
  /// Throws `client_error` if there is none, `std::invalid_argument` for a bad URL or method, and `closed_error` once
  /// the runtime is shutting down. If cancelled, it ends at once and the connection is closed; the server may have
  /// acted on the request.
  [[nodiscard]] task<response> send(client_request request) const;

  /// As `send`, for a GET.
  [[nodiscard]] task<response> get(std::string url, http::headers fields = {}) const;

  /// As `send`, for a POST.
  [[nodiscard]] task<response> post(std::string url, std::string_view content_type, std::string body) const;

  /// Sends `request`, awaits `consume(response_reader&)` once the response's head has come, and gives its result.
  /// If that leaves some of the body unread, the connection is closed. It fails and is cancelled as `send` is.
  template <std::invocable<response_reader&> Consume>
  [[nodiscard]] task<call_result_t<Consume, response_reader&>> stream(client_request request, Consume consume) const {
    return stream_into(shared_, std::move(request), std::move(consume));
  }

 private:
  class shared;
  using consumer = std::function<task<>(response_reader&)>;

  /// With no consumer, the body is read whole.
  static task<response> perform(std::shared_ptr<shared> self, client_request request, consumer consume);

  template <class Consume, class Result = call_result_t<Consume, response_reader&>>
  static task<Result> stream_into(std::shared_ptr<shared> self, client_request request, Consume consume) {
    heddle::detail::result_slot<Result> result;
    auto keep_result = [&](response_reader& reader) -> task<> {
      if constexpr (std::is_void_v<Result>) {
        co_await heddle::invoke_task(consume, reader);
      } else {
        result.set(co_await heddle::invoke_task(consume, reader));
      }
    };
    co_await perform(std::move(self), std::move(request), keep_result);
    if constexpr (!std::is_void_v<Result>) co_return result.take();
  }

  std::shared_ptr<shared> shared_;
};

}  // namespace heddle::http
