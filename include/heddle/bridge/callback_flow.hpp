#pragma once

#include <heddle/flow/recovery.hpp>
#include <heddle/flow/sources.hpp>
#include <heddle/sync/channel.hpp>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <stdexcept>
#include <type_traits>
#include <utility>

namespace heddle {

/// Items came faster than they were collected, from a source that cannot be made to wait.
class flow_overflow : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Every copy of a `flow_feed` was destroyed without closing or failing its flow.
class dropped_feed : public std::runtime_error {
 public:
  dropped_feed();
};

/// What a callback flow does with an item that finds its buffer full.
enum class feed_overflow : std::uint8_t {
  fail,         ///< The collector gets what is buffered, and then `flow_overflow`.
  drop_oldest,  ///< The oldest buffered item makes way.
  drop_newest   ///< The new item is dropped.
};

/// How far a callback may run ahead of its collector.
struct callback_flow_options {
  /// The most items buffered, 1 at least. Room is allocated as it is needed.
  std::ptrdiff_t capacity = 1024;
  /// Nothing is dropped unless this says so.
  feed_overflow overflow = feed_overflow::fail;
};

namespace detail {

/// The channel's policy for these options. Throws `std::invalid_argument` if they leave no room.
overflow feed_policy(const callback_flow_options& options);

std::exception_ptr feed_overflowed(std::size_t capacity);

}  // namespace detail

/// The way into a `callback_flow`. Copy it freely, and use it from any thread at any time, even after the flow has
/// ended. The collector never runs inside its calls.
template <class T>
class flow_feed {
 public:
  /// An empty one, which takes nothing.
  flow_feed() = default;

  /// Adds an item, without waiting. Gives false once the flow has ended or failed, perhaps by this item's overflow.
  bool push(T item) const {  // NOLINT(modernize-use-nodiscard)
    // The collector may end the subscription, and so destroy this object, as soon as it has the item.
    const std::shared_ptr<channel<T>> items = writers_ ? writers_->items : nullptr;
    if (!items) return false;
    if (items->try_send(std::move(item))) return true;
    if (!items->closed()) items->close(detail::feed_overflowed(items->capacity()));
    return false;
  }

  /// Ends the flow once its buffered items are collected. Only the first `close` or `fail` counts, and gives true.
  bool close() const noexcept { return fail(nullptr); }  // NOLINT(modernize-use-nodiscard)

  /// Makes the flow throw `error` once its buffered items are collected.
  bool fail(std::exception_ptr error) const noexcept {  // NOLINT(modernize-use-nodiscard)
    const std::shared_ptr<channel<T>> items = writers_ ? writers_->items : nullptr;
    return items && items->close(std::move(error));
  }

  /// How many items a dropping policy has dropped.
  [[nodiscard]] std::uint64_t dropped() const noexcept { return writers_ ? writers_->items->dropped() : 0; }

  /// The library's side.
  explicit flow_feed(std::shared_ptr<channel<T>> items) : writers_(std::make_shared<writers>(std::move(items))) {}

 private:
  struct writers {
    explicit writers(std::shared_ptr<channel<T>> into) noexcept : items(std::move(into)) {}
    writers(const writers&) = delete;
    writers& operator=(const writers&) = delete;
    ~writers() {
      if (!items->closed()) items->close(std::make_exception_ptr(dropped_feed()));
    }
    std::shared_ptr<channel<T>> items;
  };

  std::shared_ptr<writers> writers_;
};

namespace detail {

/// The collector's end of a feed. However the collection ends, later items are refused.
template <class T>
class feed_reader {
 public:
  feed_reader(std::ptrdiff_t capacity, overflow policy) : items(std::make_shared<channel<T>>(capacity, policy)) {}
  feed_reader(const feed_reader&) = delete;
  feed_reader& operator=(const feed_reader&) = delete;
  ~feed_reader() { items->close(); }

  const std::shared_ptr<channel<T>> items;
};

template <class T, class Subscribe>
flow<T> read_feed(Subscribe& subscribe, std::ptrdiff_t capacity, overflow policy) {
  using hook = call_result_t<Subscribe, flow_feed<T>>;
  static_assert(std::is_void_v<hook> || std::invocable<std::add_lvalue_reference_t<hook>>,
                "heddle: the function given to callback_flow must return nothing, or a function that unsubscribes and "
                "takes no arguments");
  co_await cancellation_point();
  const feed_reader<T> reader(capacity, policy);
  auto start = [&]() -> task<hook> {
    // Kept through the call, so that an exception is not mistaken for a drop.
    const flow_feed<T> feed(reader.items);
    co_return co_await heddle::invoke_task(subscribe, flow_feed<T>(feed));
  };
  if constexpr (std::is_void_v<hook>) {
    co_await start();
    co_yield flows::from(*reader.items);
  } else {
    co_yield flows::bracket(
        start, [&](hook& /*unsubscribe*/) { return flows::from(*reader.items); },
        [&](hook& unsubscribe) {
          reader.items->close();
          return heddle::invoke_task(unsubscribe);
        });
  }
}

}  // namespace detail

/// A callback or listener as a repeatable flow. Each collection calls `subscribe(flow_feed<T>)`, which registers the
/// feed and may return a function that unsubscribes. Either may be a coroutine.
///
/// Once `subscribe` has returned, that function is awaited exactly once, under a shield and on the collector's
/// dispatcher, whether the flow ends, fails, is stopped early or is cancelled. If every copy of the feed is destroyed
/// while the flow is open, it throws `dropped_feed`. A capacity below 1 throws `std::invalid_argument`.
template <class T, std::invocable<flow_feed<T>> Subscribe>
flow<T> callback_flow(Subscribe subscribe, callback_flow_options options = {}) {
  return make_flow(
      [subscribe = std::move(subscribe), capacity = options.capacity, policy = detail::feed_policy(options)]() mutable {
        return detail::read_feed<T>(subscribe, capacity, policy);
      });
}

}  // namespace heddle
