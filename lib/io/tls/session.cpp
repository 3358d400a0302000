#include "session.hpp"

#include "errors.hpp"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <cerrno>
#include <new>

namespace heddle::io::detail {

namespace {

constexpr std::size_t largest_write = std::size_t{64} * 1024;
constexpr std::size_t outbox_kept = 512;

/// Only a peer that provokes alerts and reads none of them gets this far.
constexpr std::size_t outbox_limit = 16 * largest_write;

}  // namespace

tls_session::tls_session(tcp_socket connected, tls_context settings)
    : socket(std::move(connected)), context_(std::move(settings)), ssl_(SSL_new(context_.native_handle()), &SSL_free) {
  static BIO_METHOD* const method = [] {
    BIO_METHOD* const made = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "heddle");
    if (made == nullptr) throw std::bad_alloc();
    BIO_meth_set_read_ex(made, &pull);
    BIO_meth_set_write_ex(made, &push);
    BIO_meth_set_ctrl(made, [](BIO*, int command, long, void*) { return long{command == BIO_CTRL_FLUSH}; });
    return made;
  }();
  BIO* const link = ssl_ != nullptr ? BIO_new(method) : nullptr;
  if (link == nullptr) throw_error(take_tls_error(), "making a TLS connection");
  BIO_set_data(link, this);
  BIO_set_init(link, 1);
  SSL_set_bio(ssl_.get(), link, link);
}

std::error_code tls_session::become_client_of(std::string host) {
  SSL* const ssl = ssl_.get();
  SSL_set_connect_state(ssl);
  bool named = false;
  if (const std::optional<endpoint> numeric = endpoint::parse(host, 0)) {
    const std::string address = numeric->address();
    named = X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(ssl), address.substr(0, address.find('%')).c_str()) == 1;
  } else {
    if (host.ends_with('.')) host.pop_back();
    // To OpenSSL, an empty name means no check, and a leading dot means any subdomain.
    if (host.empty() || host.starts_with('.') || host.contains('\0')) {
      return std::make_error_code(std::errc::invalid_argument);
    }
    SSL_set_hostflags(ssl, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    named = SSL_set1_host(ssl, host.c_str()) == 1 && SSL_set_tlsext_host_name(ssl, host.c_str()) == 1;
  }
  return named ? std::error_code() : take_tls_error();
}

void tls_session::become_server() noexcept {
  SSL_set_accept_state(ssl_.get());
  owes_ticket_ = true;
}

int tls_session::pull(BIO* link, char* room, std::size_t size, std::size_t* count) noexcept {
  auto& self = *static_cast<tls_session*>(BIO_get_data(link));
  const result<std::size_t> got = self.socket.try_read({room, size});
  *count = got.value;
  BIO_clear_retry_flags(link);
  if (got.would_block()) {
    BIO_set_retry_read(link);
  } else if (got.value == 0) {
    // After the closing message, OpenSSL reads no further.
    self.failure_ = got ? errc::truncated : got.error;
  }
  return got.value != 0 ? 1 : 0;
}

int tls_session::push(BIO* link, const char* data, std::size_t size, std::size_t* count) noexcept {
  auto& self = *static_cast<tls_session*>(BIO_get_data(link));
  try {
    if (self.outbox_.size() < outbox_limit) {
      // A full record is likely to be followed by more.
      if (size > SSL3_RT_MAX_PLAIN_LENGTH) self.outbox_.reserve(largest_write + SSL3_RT_MAX_PLAIN_LENGTH);
      self.outbox_.append(data, size);
      *count = size;
      return 1;
    }
    self.failure_ = std::make_error_code(std::errc::no_buffer_space);
  } catch (const std::bad_alloc&) {
    self.failure_ = std::make_error_code(std::errc::not_enough_memory);
  }
  return 0;
}

/// `call` gives a positive number for success. The peer's closing message counts as success too.
template <class Call>
std::error_code tls_session::attempt(Call call) noexcept {
  if (!socket.is_open()) return errc::closed;
  if (failure_) return failure_;
  SSL* const ssl = ssl_.get();
  // What another library left in this thread's queue would be taken for this call's.
  if (ERR_peek_error() != 0) ERR_clear_error();
  const int verdict = SSL_get_error(ssl, call(ssl));
  send_outbox();
  if (verdict == SSL_ERROR_NONE || verdict == SSL_ERROR_ZERO_RETURN) return {};
  if (verdict == SSL_ERROR_WANT_READ) return {EWOULDBLOCK, std::system_category()};

  const std::error_code reported = take_tls_error();
  if (failure_) return failure_;
  const long refusal = SSL_get_verify_result(ssl);
  const bool refused = refusal != X509_V_OK && (SSL_get_verify_mode(ssl) & SSL_VERIFY_PEER) != 0;
  return failure_ = refused ? std::error_code(static_cast<int>(refusal), certificate_category()) : reported;
}

std::error_code tls_session::send_outbox() noexcept {
  while (!send_failure_ && sent_ < outbox_.size()) {
    const result<std::size_t> written = socket.try_write(std::string_view(outbox_).substr(sent_));
    if (written.would_block()) {
      has_output_.store(true, std::memory_order_relaxed);
      return written.error;
    }
    send_failure_ = written.error;
    sent_ += written.value;
  }
  has_output_.store(false, std::memory_order_relaxed);
  sent_ = 0;
  outbox_.clear();
  if (outbox_.capacity() > outbox_kept) std::string().swap(outbox_);
  return send_failure_;
}

result<> tls_session::flush() noexcept {
  const std::lock_guard held(mutex_);
  return {send_outbox()};
}

result<> tls_session::shake_hands() noexcept {
  const std::lock_guard held(mutex_);
  const std::error_code error = attempt(&SSL_do_handshake);
  has_input_.store(SSL_has_pending(ssl_.get()) == 1, std::memory_order_relaxed);
  if (!error && SSL_is_init_finished(ssl_.get()) != 1) return {errc::unexpected_end};
  return {error};
}

result<std::size_t> tls_session::read(buffer room) noexcept {
  if (room.empty()) return {};
  const std::lock_guard held(mutex_);
  result<std::size_t> got;
  got.error = attempt([&](SSL* ssl) { return SSL_read_ex(ssl, room.data(), room.size(), &got.value); });
  // Half a record is no use until the socket has more. An end or a failure is there to be read again.
  has_input_.store(!got.would_block() && (got.value == 0 || SSL_has_pending(ssl_.get()) == 1),
                   std::memory_order_relaxed);
  return got;
}

result<std::size_t> tls_session::encrypt(bytes data) noexcept {
  if (data.empty()) return {};
  const std::lock_guard held(mutex_);
  if ((SSL_get_shutdown(ssl_.get()) & SSL_SENT_SHUTDOWN) != 0) return {0, std::make_error_code(std::errc::broken_pipe)};
  result<std::size_t> taken;
  taken.error = attempt([&](SSL* ssl) {
    // Sent with the handshake, a ticket would lie unread at a client that only writes. Its close would then be a reset,
    // which destroys what it has written and the server has yet to read.
    if (std::exchange(owes_ticket_, false) && SSL_version(ssl) == TLS1_3_VERSION) SSL_new_session_ticket(ssl);
    return SSL_write_ex(ssl, data.data(), std::min(data.size(), largest_write), &taken.value);
  });
  if (taken && taken.value == 0) taken.error = std::make_error_code(std::errc::broken_pipe);
  return taken;
}

std::error_code tls_session::say_goodbye() noexcept {
  const std::lock_guard held(mutex_);
  // A second `SSL_shutdown` would wait for the peer's, and drop what comes before it.
  if ((SSL_get_shutdown(ssl_.get()) & SSL_SENT_SHUTDOWN) != 0) return {};
  return attempt([](SSL* ssl) { return SSL_shutdown(ssl) < 0 ? -1 : 1; });
}

std::string_view tls_session::protocol() const noexcept {
  const unsigned char* name = nullptr;
  unsigned size = 0;
  SSL_get0_alpn_selected(ssl_.get(), &name, &size);
  return {reinterpret_cast<const char*>(name), size};
}

}  // namespace heddle::io::detail
