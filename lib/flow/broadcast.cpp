#include <heddle/flow/detail/broadcast.hpp>

#include <heddle/flow/detail/arguments.hpp>

#include <stdexcept>

namespace heddle::detail {

broadcast_core::broadcast_core(std::ptrdiff_t replay_size, std::ptrdiff_t buffer_size, overflow policy)
    : replay_(at_least(0, replay_size, "the replay of a shared_flow")),
      capacity_(replay_ + at_least(0, buffer_size, "the buffer of a shared_flow")),
      when_full_(policy) {
  if (capacity_ == 0) {
    throw std::invalid_argument("heddle: this shared_flow has no room for an item: give it a buffer or a replay");
  }
}

broadcast_core::access::~access() {
  shared_.mutex_.unlock();
  while (change_wait* waiter = woken_.pop_front()) waiter->complete();
}

void broadcast_core::access::changed() noexcept {
  ++shared_.changes_;
  woken_.splice_back(shared_.waiters_);
}

broadcast_core::change_wait broadcast_core::access::next_change() const noexcept { return {shared_, shared_.changes_}; }

void broadcast_core::change_wait::start() {
  {
    const access held(shared_);
    if (shared_.changes_ == seen_) return shared_.waiters_.push_back(*this);
  }
  complete();
}

bool broadcast_core::change_wait::cancel() noexcept {
  const access held(shared_);
  if (shared_.changes_ != seen_) return false;
  unlink();
  return true;
}

bool broadcast_core::close(std::exception_ptr with) noexcept {
  access held(*this);
  if (std::exchange(closed_, true)) return false;
  failure_ = std::move(with);
  held.changed();
  return true;
}

std::size_t broadcast_core::reader_count() {
  const access held(*this);
  return readers_;
}

std::uint64_t broadcast_core::drop_count() {
  const access held(*this);
  return dropped_;
}

task<> broadcast_core::await_readers(std::size_t count) {
  auto look = [&]() -> std::optional<change_wait> {
    const access held(*this);
    if (readers_ >= count || closed_) return std::nullopt;
    return held.next_change();
  };
  co_await cancellation_point();
  while (std::optional<change_wait> change = look()) co_await *change;
}

}  // namespace heddle::detail
