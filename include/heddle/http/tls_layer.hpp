#pragma once

#include <heddle/io/tcp.hpp>

#include <functional>
#include <memory>

namespace heddle::http {

/// An encrypted connection, as the server needs it. It lets the server speak TLS without being linked to OpenSSL.
class secure_connection {
 public:
  virtual ~secure_connection() = default;

  /// The plain bytes, for writing and for the closing message.
  virtual io::byte_stream& stream() = 0;
  /// Reads plain bytes. Where that would wait, the result says `would_block()`.
  virtual io::result<std::size_t> try_read(io::buffer room) = 0;
  /// Whether input has left the socket and is yet to be read.
  [[nodiscard]] virtual bool has_buffered_input() const = 0;
  /// The connection beneath.
  virtual io::tcp_socket& socket() = 0;
};

/// Shakes hands with a client, and gives null if that fails. It is called on all loops at once.
using tls_layer = std::function<task<std::unique_ptr<secure_connection>>(io::tcp_socket)>;

}  // namespace heddle::http
