#pragma once

#include <heddle/io/tls.hpp>

#include <atomic>
#include <memory>
#include <mutex>
#include <string>

struct ssl_st;
struct bio_st;

namespace heddle::io::detail {

/// OpenSSL's side of a connection. No call here waits, and any thread may make one.
///
/// OpenSSL reads from the socket, but writes to an outbox that always has room. So it is never left with half a record
/// that must be retried with the same bytes, which a cancelled writer could not do.
class tls_session {
 public:
  tls_session(tcp_socket connected, tls_context settings);

  tcp_socket socket;

  /// One of these comes first.
  std::error_code become_client_of(std::string host);
  void become_server() noexcept;

  /// Each may say `would_block()`: for `flush` until the socket is writable, and for the others, readable.
  result<> shake_hands() noexcept;
  result<std::size_t> read(buffer room) noexcept;
  result<> flush() noexcept;

  /// These fill the outbox, which should be empty.
  result<std::size_t> encrypt(bytes data) noexcept;
  std::error_code say_goodbye() noexcept;

  [[nodiscard]] bool has_input() const noexcept { return has_input_.load(std::memory_order_relaxed); }
  [[nodiscard]] bool has_output() const noexcept { return has_output_.load(std::memory_order_relaxed); }
  [[nodiscard]] std::string_view protocol() const noexcept;

 private:
  static int pull(bio_st* link, char* room, std::size_t size, std::size_t* count) noexcept;
  static int push(bio_st* link, const char* data, std::size_t size, std::size_t* count) noexcept;

  template <class Call>
  std::error_code attempt(Call call) noexcept;
  std::error_code send_outbox() noexcept;

  tls_context context_;
  std::mutex mutex_;
  std::unique_ptr<ssl_st, void (*)(ssl_st*)> ssl_;
  std::string outbox_;
  std::size_t sent_ = 0;
  std::error_code failure_;       // After one, OpenSSL must not be called again.
  std::error_code send_failure_;  // What has arrived can still be read.
  bool owes_ticket_ = false;
  std::atomic<bool> has_input_ = false;
  std::atomic<bool> has_output_ = false;
};

}  // namespace heddle::io::detail
