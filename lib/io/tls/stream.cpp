#include <heddle/io/tls.hpp>
#include <heddle/on_exit.hpp>

#include <heddle/cancellation.hpp>
#include <heddle/dispatchers/abandonable.hpp>

#include "session.hpp"

#include <stdexcept>

namespace heddle::io {

using detail::tls_session;

namespace {

using shared_session = std::shared_ptr<tls_session>;

/// Loading the system's authorities takes tens of milliseconds, which no loop should spend.
task<tls_context> default_client() {
  static std::atomic<bool> loaded = false;
  const auto load = [] {
    static const tls_context shared = tls_context::client();
    loaded = true;
    return shared;
  };
  if (loaded) co_return load();
  co_return co_await abandonable(load);
}

/// Whoever waits for input also sends what is left in the outbox, since the peer may be waiting for that.
operation<detail::readiness_wait> wait_for_input(tls_session& session) noexcept {
  return session.has_output() ? session.socket.wait_readable_or_writable() : session.socket.wait_readable();
}

task<result<>> flush(tls_session& session) {
  // If this is cancelled, a reader that is already waiting has to take over.
  const on_exit hand_over([&] {
    if (session.has_output()) session.socket.interrupt_read();
  });
  for (;;) {
    const result<> sent = session.flush();
    if (!sent.would_block()) co_return sent;
    const result<> waited = co_await session.socket.wait_writable().no_throw();
    if (!waited) co_return waited;
  }
}

task<result<std::size_t>> read_from(shared_session session, buffer room) {
  if (session == nullptr) co_return {0, errc::closed};
  co_await cancellation_point();
  for (;;) {
    if (!session->has_input() && !room.empty()) {
      const result<> waited = co_await wait_for_input(*session).no_throw();
      if (!waited) co_return {0, waited.error};
    }
    const result<std::size_t> got = session->read(room);
    if (!got.would_block()) co_return got;
  }
}

/// Takes some of `data` into an outbox that it has first emptied.
task<result<std::size_t>> take_in(tls_session* session, bytes data) {
  if (session == nullptr) co_return {0, errc::closed};
  co_await cancellation_point();
  const result<> emptied = co_await flush(*session);
  if (!emptied) co_return {0, emptied.error};
  co_return session->encrypt(data);
}

task<result<std::size_t>> write_to(shared_session session, bytes data) {
  const result<std::size_t> taken = co_await take_in(session.get(), data);
  if (!taken) co_return taken;
  // The bytes cannot be taken back, so the caller gets their count even if it is cancelled now.
  block sending;
  auto sent = co_await sending.run(flush, *session);
  if (sent.cancelled()) co_return taken;
  const result<> flushed = co_await std::move(sent);
  co_return {flushed ? taken.value : 0, flushed.error};
}

task<result<>> write_all_to(shared_session session, bytes data) {
  do {
    const result<std::size_t> taken = co_await take_in(session.get(), data);
    if (!taken) co_return {taken.error};
    data.remove_prefix(taken.value);
  } while (!data.empty());
  co_return co_await flush(*session);
}

task<result<>> shut(shared_session session) {
  if (session == nullptr) co_return {errc::closed};
  co_await cancellation_point();
  if (const std::error_code error = session->say_goodbye()) co_return {error};
  const result<> sent = co_await flush(*session);
  // The closing message is what counts, and the peer may have gone on receiving it.
  if (sent) session->socket.shutdown_send();
  co_return sent;
}

}  // namespace

tls_stream::tls_stream() noexcept = default;

tls_stream::tls_stream(tls_stream&& other) noexcept = default;

tls_stream& tls_stream::operator=(tls_stream&& other) noexcept {
  tls_stream old(std::move(other));
  session_.swap(old.session_);
  return *this;
}

tls_stream::~tls_stream() { close(); }

task<result<tls_stream>> tls_stream::shake_hands(tcp_socket socket, tls_context context, std::string host,
                                                 bool as_client) {
  co_await cancellation_point();
  tls_stream stream;
  stream.session_ = std::make_shared<tls_session>(std::move(socket), std::move(context));
  tls_session& session = *stream.session_;
  result<> step;
  if (as_client) {
    step.error = session.become_client_of(std::move(host));
  } else {
    session.become_server();
  }
  while (step) {
    step = session.shake_hands();
    if (!step.would_block()) break;
    step = co_await wait_for_input(session).no_throw();
  }
  if (step) step = co_await flush(session);
  if (!step) co_return {{}, step.error};
  co_return {std::move(stream)};
}

task<result<tls_stream>> tls_stream::dial(std::string host, std::uint16_t port, std::optional<tls_context> given) {
  if (!given) given = co_await default_client();
  result<tcp_socket> reached = co_await tcp_socket::connect(host, port).no_throw();
  if (!reached) co_return {{}, reached.error};
  co_return co_await shake_hands(std::move(reached.value), *std::move(given), std::move(host), true);
}

task_operation<tls_stream> tls_stream::connect(std::string host, std::uint16_t port) {
  task<result<tls_stream>> steps = dial(host, port, std::nullopt);
  return {std::move(steps), "connecting securely to", std::move(host)};
}

task_operation<tls_stream> tls_stream::connect(std::string host, std::uint16_t port, tls_context context) {
  task<result<tls_stream>> steps = dial(host, port, std::move(context));
  return {std::move(steps), "connecting securely to", std::move(host)};
}

task_operation<tls_stream> tls_stream::connect(tcp_socket socket, std::string host, tls_context context) {
  task<result<tls_stream>> steps = shake_hands(std::move(socket), std::move(context), host, true);
  return {std::move(steps), "the TLS handshake with", std::move(host)};
}

task_operation<tls_stream> tls_stream::accept(tcp_socket socket, tls_context context) {
  return {shake_hands(std::move(socket), std::move(context), {}, false), "a TLS handshake"};
}

result<std::size_t> tls_stream::try_read(buffer room) noexcept {
  return session_ != nullptr ? session_->read(room) : result<std::size_t>{0, errc::closed};
}

bool tls_stream::has_buffered_input() const noexcept { return session_ != nullptr && session_->has_input(); }

std::string_view tls_stream::protocol() const noexcept { return session_ != nullptr ? session_->protocol() : ""; }

tcp_socket& tls_stream::socket() {
  if (session_ == nullptr) throw std::logic_error("heddle: this TLS stream has no socket: connect or accept first");
  return session_->socket;
}

void tls_stream::close() noexcept {
  if (session_ != nullptr) session_->socket.close();
}

task<result<std::size_t>> tls_stream::read_bytes(buffer room) { return read_from(session_, room); }

task<result<std::size_t>> tls_stream::write_bytes(bytes data) { return write_to(session_, data); }

task<result<>> tls_stream::write_all_bytes(bytes data) { return write_all_to(session_, data); }

task<result<>> tls_stream::end_output() { return shut(session_); }

}  // namespace heddle::io
