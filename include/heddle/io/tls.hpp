#pragma once

// Link heddle::tls to use these.

#include <heddle/io/tcp.hpp>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

struct ssl_ctx_st;

namespace heddle::io {

namespace detail {
class tls_session;
}

/// Whom a client trusts, and what it offers.
struct tls_client_options {
  /// A PEM file of the authorities to trust, in place of the system's.
  std::string trusted_file{};
  /// PEM files of this side's chain and key, for servers that ask who the client is.
  std::string certificate_file{};
  std::string key_file{};
  /// The protocols to offer through ALPN, such as `http/1.1`, best first.
  std::vector<std::string> protocols{};
  /// Accepts any certificate for any name, so that whoever is on the path can read and change everything.
  bool insecure_skip_verification = false;
};

/// Who a server is, and what it accepts.
struct tls_server_options {
  /// PEM files of the chain, with the server's own certificate first, and of its key.
  std::string certificate_file{};
  std::string key_file{};
  /// The protocols to accept through ALPN, best first. A client that offers only others is refused.
  std::vector<std::string> protocols{};
  /// If set, a PEM file of authorities: each client must show a certificate from one of them.
  std::string client_trusted_file{};
};

/// Settings and certificates for connections of TLS 1.2 or later. Copies are cheap, and any thread may use them.
/// Making one reads files, which blocks, and throws `std::system_error` if they will not do.
class tls_context {
 public:
  /// Verifies the server's chain, and that its certificate is for the host.
  [[nodiscard]] static tls_context client(const tls_client_options& options = {});
  [[nodiscard]] static tls_context server(const tls_server_options& options);

  /// OpenSSL's `SSL_CTX`, for further settings before the first connection.
  [[nodiscard]] ssl_ctx_st* native_handle() const noexcept { return context_.get(); }

 private:
  explicit tls_context(std::shared_ptr<ssl_ctx_st> made) noexcept : context_(std::move(made)) {}

  std::shared_ptr<ssl_ctx_st> context_;
};

/// The category of failures of the protocol, whose values are OpenSSL's error codes.
[[nodiscard]] const std::error_category& tls_category() noexcept;

/// The category of refused certificates, whose values are OpenSSL's `X509_V_ERR_` codes.
[[nodiscard]] const std::error_category& certificate_category() noexcept;

/// A TLS connection over TCP. One task may read while another writes, on any threads.
///
/// Reading gives zero only after the peer's closing message, which `shutdown` sends. If the connection ends without
/// one, the error is `errc::truncated`. A `write_some` that is cancelled once its bytes are encrypted gives their
/// count, and the next read, write or `shutdown` sends what is left of them.
class tls_stream final : public byte_stream {
 public:
  /// A stream that is closed.
  tls_stream() noexcept;
  tls_stream(tls_stream&& other) noexcept;
  tls_stream& operator=(tls_stream&& other) noexcept;
  /// Closes.
  ~tls_stream() override;

  /// Connects as `tcp_socket::connect` does, and shakes hands. It trusts the system's authorities unless given a
  /// context. If it fails or is cancelled, the connection is closed.
  static task_operation<tls_stream> connect(std::string host, std::uint16_t port);
  static task_operation<tls_stream> connect(std::string host, std::uint16_t port, tls_context context);

  /// Shakes hands as the client of `host`, a name or an address. If it fails or is cancelled, `socket` is closed.
  static task_operation<tls_stream> connect(tcp_socket socket, std::string host, tls_context context);

  /// Shakes hands as the server. If it fails or is cancelled, `socket` is closed.
  static task_operation<tls_stream> accept(tcp_socket socket, tls_context context);

  /// As `read_some`, but where that would wait, the result says `would_block()`: then await `socket().wait_readable()`.
  result<std::size_t> try_read(buffer room) noexcept;

  /// Whether input has left the socket and is yet to be read, so that waiting on the socket would overlook it.
  [[nodiscard]] bool has_buffered_input() const noexcept;

  /// The protocol agreed through ALPN, or nothing.
  [[nodiscard]] std::string_view protocol() const noexcept;

  /// The connection beneath, for its addresses and its waits. Don't read or write through it.
  /// Throws `std::logic_error` on a stream that was never connected, or was moved from.
  [[nodiscard]] tcp_socket& socket();

  /// Closes the socket, with no closing message. Operations under way fail. Callable from any thread.
  void close() noexcept;

 private:
  static task<result<tls_stream>> dial(std::string host, std::uint16_t port, std::optional<tls_context> given);
  static task<result<tls_stream>> shake_hands(tcp_socket socket, tls_context context, std::string host, bool as_client);

  task<result<std::size_t>> read_bytes(buffer room) override;
  task<result<std::size_t>> write_bytes(bytes data) override;
  task<result<>> write_all_bytes(bytes data) override;
  task<result<>> end_output() override;

  std::shared_ptr<detail::tls_session> session_;  // Shared with the operations, which may outlast a close.
};

}  // namespace heddle::io
