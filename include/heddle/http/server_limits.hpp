#pragma once

#include <heddle/clock.hpp>

#include <chrono>
#include <cstddef>
#include <cstdint>

namespace heddle::http {

/// What a server lets its clients take. A timeout of `duration::max()` never expires.
struct server_limits {
  /// The most bytes in a request's head, and in its trailers. Beyond it the answer is 431.
  std::uint32_t max_head_size = 64 * 1024;
  /// The most fields in a request's head, and in its trailers. Beyond it the answer is 431.
  std::uint32_t max_fields = 200;
  /// The most bytes in a body that is read whole. Beyond it the answer is 413. A body read in pieces has no limit.
  std::size_t max_body_size = std::size_t{16} * 1024 * 1024;
  /// The most open connections, or zero for as many as the process has descriptors. Others get a 503 and are closed,
  /// or are closed without one while 64 are being told so.
  std::size_t max_connections = 0;
  /// The most requests being handled or having their response written, or zero for no limit. Others get a 503.
  std::size_t max_requests = 0;

  /// The time for a head to arrive, from its first byte, or from the start of a new connection. Past it the answer is
  /// 408. A TLS handshake must fit in it too.
  duration head_timeout = std::chrono::seconds(10);
  /// How long reading a body (408) or writing a response (the connection is cut) may go without progress.
  duration progress_timeout = std::chrono::seconds(30);
  /// How long a connection is kept between requests.
  duration idle_timeout = std::chrono::seconds(75);
  /// How long a drain lets requests run before it cancels them.
  duration drain_timeout = std::chrono::seconds(30);
  /// How long a drain waits before it closes idle connections. A request that was already on its way is then answered,
  /// with `Connection: close`, instead of being lost.
  duration drain_grace = std::chrono::milliseconds(200);
};

}  // namespace heddle::http
