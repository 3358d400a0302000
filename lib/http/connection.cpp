#include "connection.hpp"

#include <heddle/block.hpp>

#include "worker.hpp"

namespace heddle::http::detail {

connection::connection(worker& owner, io::tcp_socket accepted, bool admitted)
    : owner_(&owner), socket_(std::move(accepted)), admitted_(admitted) {
  if (admitted_) owner_->figures.connections.fetch_add(1, std::memory_order_relaxed);
}

connection::connection(connection&& other) noexcept
    : owner_(other.owner_), socket_(std::move(other.socket_)), admitted_(std::exchange(other.admitted_, false)) {}

connection::~connection() {
  if (linked()) unlink();
  if (admitted_) owner_->figures.connections.fetch_sub(1, std::memory_order_relaxed);
}

task<> connection::operator()() {
  if (owner_->server.options.tls) {
    if (!co_await shake_hands()) co_return;
  }
  do {
    if (!linked() && !expired_) owner_->note_idle(*this);
    if (admitted_ && !(secure_ && secure_->has_buffered_input())) {
      if (!co_await socket().wait_readable().no_throw()) co_return;
    }
  } while (co_await owner_->serve_requests(*this));
}

task<bool> connection::shake_hands() {
  owner_->note_idle(*this);
  if (expired_) co_return false;
  block region;
  handshake_ = &region;
  auto accepted = co_await region.run(owner_->server.options.tls, std::move(socket_));
  handshake_ = nullptr;
  secure_ = co_await std::move(accepted);
  co_return secure_ != nullptr && !expired_;
}

void connection::expire() {
  if (linked()) unlink();
  expired_ = true;
  if (handshake_ != nullptr) {
    handshake_->cancel();
  } else if (socket().is_open()) {
    socket().interrupt_read();
  }
}

}  // namespace heddle::http::detail
