#include "evhttp_bridge.hpp"

#include <heddle/bridge/request_scope.hpp>

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <sys/socket.h>

#include <cerrno>
#include <csignal>
#include <memory>

namespace {

/// A request that is yet to be answered. libevent keeps the request until then, even if it drops the connection.
class exchange {
 public:
  explicit exchange(evhttp_request* request) : request_(request) {
    evhttp_connection* connection = evhttp_request_get_connection(request);
    // libevent does not read while it waits for an answer, and so would not see the client go.
    departure_.reset(event_new(evhttp_connection_get_base(connection),
                               bufferevent_getfd(evhttp_connection_get_bufferevent(connection)), EV_READ, on_input,
                               this));
    if (!departure_ || event_add(departure_.get(), nullptr) != 0) throw std::bad_alloc();
    evhttp_connection_set_closecb(connection, on_close, this);
  }

  void answer(heddle::request_result<std::string> result) {
    departure_.reset();
    if (evhttp_connection* connection = evhttp_request_get_connection(request_)) {
      evhttp_connection_set_closecb(connection, nullptr, nullptr);
    }
    switch (result.end) {
      case heddle::request_end::completed:
        set_body(*result.value);
        return evhttp_send_reply(request_, 200, nullptr, nullptr);
      case heddle::request_end::failed:
        heddle::report_failure(result.failure);
        return evhttp_send_reply(request_, 500, nullptr, nullptr);
      case heddle::request_end::timed_out:
        return evhttp_send_reply(request_, 504, nullptr, nullptr);
      case heddle::request_end::cancelled:
        return evhttp_send_reply(request_, 503, nullptr, nullptr);
    }
  }

  heddle::job work;

 private:
  // In answer to HEAD, libevent would send any body that it is given, and no length.
  void set_body(const std::string& text) {
    evkeyvalq* fields = evhttp_request_get_output_headers(request_);
    evhttp_add_header(fields, "Content-Type", "text/plain; charset=utf-8");
    evhttp_add_header(fields, "Content-Length", std::to_string(text.size()).c_str());
    if (evhttp_request_get_command(request_) == EVHTTP_REQ_HEAD) return;
    evbuffer_add(evhttp_request_get_output_buffer(request_), text.data(), text.size());
  }

  // Bytes are the client's next request. An end behind them stays hidden, and the deadline then bounds the work.
  static void on_input(evutil_socket_t socket, short /*what*/, void* self) {
    char first = 0;
    const ssize_t count = recv(socket, &first, 1, MSG_PEEK);
    if (count < 0 && errno == EAGAIN) {
      event_add(static_cast<exchange*>(self)->departure_.get(), nullptr);
    } else if (count <= 0) {
      static_cast<exchange*>(self)->work.cancel();
    }
  }

  static void on_close(evhttp_connection* /*closing*/, void* self) {
    static_cast<exchange*>(self)->departure_.reset();
    static_cast<exchange*>(self)->work.cancel();
  }

  evhttp_request* request_;
  std::unique_ptr<event, void (*)(event*)> departure_{nullptr, event_free};
};

heddle::request_info identify(evhttp_request* request) {
  const auto header = [&](const char* name) -> std::string_view {
    const char* value = evhttp_find_header(evhttp_request_get_input_headers(request), name);
    return value != nullptr ? value : "";
  };
  return heddle::request_info::from_headers(header("X-Request-Id"), header("traceparent"), header("tracestate"));
}

}  // namespace

evhttp_bridge::evhttp_bridge(evhttp& server, heddle::scope& requests, heddle::duration timeout, handler handle)
    : server_(server), requests_(requests), timeout_(timeout), handle_(std::move(handle)) {
  // libevent writes without MSG_NOSIGNAL, so a client that has gone could otherwise kill the process.
  std::signal(SIGPIPE, SIG_IGN);
  evhttp_set_gencb(&server, on_request, this);
}

void evhttp_bridge::on_request(evhttp_request* request, void* self) noexcept try {
  auto& bridge = *static_cast<evhttp_bridge*>(self);
  const auto pending = std::make_shared<exchange>(request);
  pending->work = heddle::launch_request(
      bridge.requests_, identify(request), bridge.timeout_,
      [&bridge, request](heddle::scope& children) { return bridge.handle_(*request, children); },
      [pending](heddle::request_result<std::string> result) { pending->answer(std::move(result)); });
} catch (const heddle::closed_error&) {
  // The server is shutting down, and the request has had its 503.
}
