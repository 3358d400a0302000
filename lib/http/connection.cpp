#include "connection.hpp"

#include <heddle/block.hpp>

#include "worker.hpp"

namespace heddle::http::detail {

connection::connection(worker& owner, io::tcp_socket accepted, bool admitted)
    : owner_(&owner), socket_(std::move(accepted)), admitted_(admitted) {
  counter().fetch_add(1, std::memory_order_relaxed);
}

connection::connection(connection&& other) noexcept
    : owner_(std::exchange(other.owner_, nullptr)), socket_(std::move(other.socket_)), admitted_(other.admitted_) {}

connection::~connection() {
  if (linked()) unlink();
  if (owner_ != nullptr) counter().fetch_sub(1, std::memory_order_relaxed);
}

std::atomic<std::size_t>& connection::counter() const {
  return admitted_ ? owner_->figures.connections : owner_->server.connections_being_shed;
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
