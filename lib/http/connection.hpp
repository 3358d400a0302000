#pragma once

#include <heddle/block.hpp>
#include <heddle/http/tls_layer.hpp>
#include <heddle/intrusive_list.hpp>

#include <atomic>
#include <memory>

namespace heddle::http::detail {

class worker;

/// A client's connection, and the callable of the job that serves it. This is all that an idle one holds: buffers and
/// the rest are in a `session`, which it borrows while it has a request.
class connection : public list_node<connection> {
 public:
  /// Unless `admitted`, it is over the cap: it is counted apart, and only gets a 503.
  connection(worker& owner, io::tcp_socket accepted, bool admitted);
  /// Only before it is served.
  connection(connection&& other) noexcept;
  ~connection();

  /// Serves it to its end.
  task<> operator()();

  [[nodiscard]] io::tcp_socket& socket() { return secure_ ? secure_->socket() : socket_; }
  /// Null without TLS.
  [[nodiscard]] secure_connection* secure() const { return secure_.get(); }
  [[nodiscard]] bool admitted() const { return admitted_; }
  /// Whether no request has begun on it yet.
  [[nodiscard]] bool fresh() const { return fresh_; }
  /// Whether it has waited as long as it may for a request to begin.
  [[nodiscard]] bool expired() const { return expired_; }

  /// A request has begun, so it is no longer idle. Merely being woken does not count, or its time would never run out.
  void leave_idle() {
    if (linked()) unlink();
    fresh_ = expired_ = false;
  }

  /// Wakes it, to be closed unless a request has come.
  void expire();

  /// While it is on an `idle_list`: when it expires.
  time_point deadline;

 private:
  task<bool> shake_hands();
  [[nodiscard]] std::atomic<std::size_t>& counter() const;

  worker* owner_;  // null once moved from
  io::tcp_socket socket_;
  std::unique_ptr<secure_connection> secure_;
  block* handshake_ = nullptr;
  bool admitted_;
  bool fresh_ = true;
  bool expired_ = false;
};

}  // namespace heddle::http::detail
