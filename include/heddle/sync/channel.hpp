#pragma once

#include <heddle/sync/detail/channel_operations.hpp>
#include <heddle/sync/overflow.hpp>
#include <heddle/when_all.hpp>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <optional>
#include <stdexcept>
#include <type_traits>
#include <utility>
#include <vector>

namespace heddle {

/// An item was sent to a channel that is closed.
class channel_closed : public std::runtime_error {
 public:
  explicit channel_closed(std::exception_ptr cause = nullptr);

  /// The failure that the channel was closed with, or null.
  [[nodiscard]] const std::exception_ptr& cause() const noexcept { return cause_; }

 private:
  std::exception_ptr cause_;
};

/// A queue between tasks, with any number of senders and receivers on any threads and dispatchers.
///
/// Items come out in the order that they went in, and waiters are served in the order that they came. The buffer grows
/// on demand and is then reused, so a steady stream allocates nothing. A channel must outlive the waits on it.
///
/// Items are moved under the channel's lock, so a move constructor must not use the channel. If one throws, the
/// operation that the item belongs to throws that, and the channel stays usable.
template <class T>
class channel {
  static_assert(std::is_object_v<T> && !std::is_const_v<T> && std::is_move_constructible_v<T>,
                "heddle: a channel's items must be movable values: send std::monostate for a bare signal, and a "
                "pointer in place of a reference");

 public:
  using value_type = T;

  /// A channel that buffers up to `capacity` items, which may be `unlimited`. With zero, each send waits for a
  /// receiver. Throws `std::invalid_argument` for a negative capacity, or for dropping with no buffer to drop from.
  explicit channel(std::ptrdiff_t capacity = 0, overflow when_full = overflow::wait) : state_(capacity, when_full) {}

  /// Sends an item, waiting while the channel is full. Throws `channel_closed` if it is closed first.
  ///
  /// If it is cancelled or throws that, nothing was sent, and `x` in `send(std::move(x))` is untouched. That holds
  /// where the send is awaited within its own expression, or is returned by a callable that heddle awaits. A send that
  /// is kept for later takes the item with it, so a temporary is always safe. Such a callable must not send what one of
  /// its own locals keeps on the heap, as in `std::move(*local_pointer)`: move that into a local first.
  detail::sending<T> send(detail::loan<T>&& item)
    requires(!detail::sent_by_copy<T>)
  {
    return detail::sending<T>(state_, item);
  }

  /// The same for an item that is copied, converted or made from a braced list, which happens in this call.
  template <std::convertible_to<T> U = T&&>
    requires(detail::sent_by_copy<T> || !std::same_as<U, T>)
  detail::sending<T> send(U&& item) {
    return detail::sending<T>(state_, std::in_place, std::forward<U>(item));
  }

  /// Takes the next item, waiting while the channel is empty. Once it is closed and drained, gives nullopt, or throws
  /// the failure that it was closed with. If cancelled, no item was taken.
  detail::receiving<T> receive() noexcept { return {&state_}; }

  /// As `receive`, but also takes the items that are ready behind the first, up to `limit` in all. Appends them to
  /// `batch` and gives their number, which is zero once the channel is closed and drained.
  /// If cancelled, no item was taken. A limit below 1 throws `std::invalid_argument`.
  task<std::size_t> receive_batch(std::vector<T>& batch, std::ptrdiff_t limit) {
    if (limit < 1) throw std::invalid_argument("heddle: the limit on a batch must be 1 or more");
    // Room is made first, so that an item is never in hand when an allocation fails.
    const auto make_room = [&] {
      if (batch.size() == batch.capacity()) batch.reserve(2 * batch.size() + 1);
    };
    make_room();
    std::size_t taken = 0;
    for (std::optional<T> item = co_await receive(); item; state_.try_take(item)) {
      batch.push_back(std::move(*item));
      item.reset();
      if (std::cmp_equal(++taken, limit)) break;
      make_room();
    }
    co_return taken;
  }

  /// Sends an item if that needs no wait. Gives false, and leaves the item alone, if the channel is full or closed.
  /// Callable from plain code on any thread.
  [[nodiscard]] bool try_send(T&& item) { return state_.try_offer(item) == detail::transfer::done; }

  /// The same with a copy.
  [[nodiscard]] bool try_send(const T& item) { return try_send(T(item)); }

  /// Takes the next item if that needs no wait, and otherwise gives nullopt. Once the channel is drained, it throws the
  /// failure that it was closed with, if any. Callable from plain code on any thread.
  [[nodiscard]] std::optional<T> try_receive() {
    std::optional<T> item;
    if (state_.try_take(item) == detail::transfer::closed && state_.failure) std::rethrow_exception(state_.failure);
    return item;
  }

  /// Refuses further items. Waiting senders throw `channel_closed`. Receivers get what is buffered, and then nullopt,
  /// or `failure` if one is given. Gives false, and does nothing, if it was already closed. Callable from any thread.
  bool close(std::exception_ptr failure = nullptr) noexcept { return state_.close(std::move(failure)); }

  /// Whether it has been closed. Items may still be buffered.
  [[nodiscard]] bool closed() const noexcept {
    const biased_mutex::guard held(state_.in.lock);
    return state_.closed;
  }

  /// How many items are buffered, not counting those of waiting senders.
  [[nodiscard]] std::size_t size() const noexcept {
    const biased_mutex::guard held(state_.in.lock);
    return state_.buffered();
  }

  /// How many items it buffers at most.
  [[nodiscard]] std::size_t capacity() const noexcept { return state_.capacity; }

  /// How many items have been dropped because it was full.
  [[nodiscard]] std::uint64_t dropped() const noexcept {
    const biased_mutex::guard held(state_.in.lock);
    return state_.dropped;
  }

 private:
  mutable detail::channel_state<T> state_;
};

}  // namespace heddle
