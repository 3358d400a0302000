#pragma once

#include <heddle/flow/detail/arguments.hpp>
#include <heddle/flow/detail/broadcast.hpp>
#include <heddle/sync/channel.hpp>
#include <heddle/sync/mutex.hpp>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <optional>
#include <utility>

namespace heddle {

/// What a `shared_flow` keeps. A collector may fall behind by `replay + buffer` items, which must come to 1 at least.
struct shared_flow_options {
  /// How many of the newest items a new collector gets first.
  std::ptrdiff_t replay = 0;
  /// Further room for slow collectors. It is allocated as it is needed.
  std::ptrdiff_t buffer = 64;
  /// Whether an emitter waits for the slowest collector, or that collector loses its oldest item, or all lose the new.
  overflow when_full = overflow::wait;
};

/// A hot stream: each item goes to every task that is collecting at the time, in the same order. With no collector an
/// item is kept only for the replay. All members are callable from any thread.
///
/// Items are copied and destroyed under a lock, so those operations must not use this object.
template <std::copy_constructible T>
class shared_flow {
 public:
  /// Throws `std::invalid_argument` for a negative size, or no room at all.
  explicit shared_flow(shared_flow_options options = {})
      : shared_(std::make_shared<state>(options.replay, options.buffer, options.when_full)) {}
  shared_flow(const shared_flow&) = delete;
  shared_flow& operator=(const shared_flow&) = delete;

  /// Closes it.
  ~shared_flow() { close(); }

  /// The items from the moment of collecting on, after the replay, until this is closed. It may outlive this object.
  [[nodiscard]] flow<T> as_flow() const { return state::reading(shared_); }

  /// Emits an item, waiting while a collector is too far behind. Waiting emitters go in the order that they came.
  /// If cancelled, no collector gets the item. Throws `channel_closed` if this is closed first.
  task<> emit(T item) { return emit_into(shared_, std::move(item)); }

  /// Emits an item if that needs no wait. Gives false if it does, or if this is closed.
  [[nodiscard]] bool try_emit(T item) {
    detail::broadcast_core::access held(*shared_);
    return !shared_->closed(held) && shared_->push(item, held);
  }

  /// Refuses further items. Collectors get what was emitted and then end, failing with `failure` if one is given.
  /// Gives false, and does nothing, if it was already closed.
  bool close(std::exception_ptr failure = nullptr) noexcept { return shared_->close(std::move(failure)); }

  /// How many tasks are collecting.
  [[nodiscard]] std::size_t collectors() const { return shared_->reader_count(); }

  /// Waits until `count` tasks are collecting, or this is closed. Cancelling the wait has no other effect.
  task<> wait_for_collectors(std::ptrdiff_t count = 1) const {
    return [](std::shared_ptr<state> kept, std::size_t wanted) -> task<> {
      co_await kept->await_readers(wanted);
    }(shared_, detail::at_least(0, count, "the number of collectors to wait for"));
  }

  /// How many items some collector has lost because it was too far behind.
  [[nodiscard]] std::uint64_t dropped() const { return shared_->drop_count(); }

 private:
  struct state : detail::broadcast<T> {
    using detail::broadcast<T>::broadcast;
    mutex turn;
  };

  static task<> emit_into(std::shared_ptr<state> shared, T item) {
    auto attempt = [&]() -> std::optional<detail::broadcast_core::change_wait> {
      detail::broadcast_core::access held(*shared);
      if (shared->closed(held)) throw channel_closed();
      if (shared->push(item, held)) return std::nullopt;
      return held.next_change();
    };
    const auto turn = co_await shared->turn.lock();
    while (auto change = attempt()) co_await *change;
  }

  std::shared_ptr<state> shared_;
};

}  // namespace heddle
