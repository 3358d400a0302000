#pragma once

// The three interfaces of the Reactive Streams specification.

#include <heddle/context.hpp>

#include <cstdint>
#include <exception>
#include <limits>
#include <memory>

namespace heddle {

/// What ties one subscriber to one publisher. Those that heddle makes may be used from any thread, at any time.
class subscription {
 public:
  /// A demand that never runs out.
  static constexpr std::int64_t unbounded = std::numeric_limits<std::int64_t>::max();

  virtual ~subscription() = default;

  /// Asks for `count` more items. A count of zero or less ends the subscription with `std::invalid_argument`.
  virtual void request(std::int64_t count) noexcept = 0;

  /// Asks the publisher to stop and to let go of the subscriber. An item that is on its way may still arrive.
  virtual void cancel() noexcept = 0;
};

/// The signals of a `subscriber` that do not depend on its items' type.
class any_subscriber {
 public:
  virtual ~any_subscriber() = default;

  /// The first signal. No item comes until some are requested.
  virtual void on_subscribe(std::shared_ptr<subscription> link) = 0;

  /// The last signal of a publisher that failed.
  virtual void on_error(std::exception_ptr error) = 0;

  /// The last signal of a publisher that has sent all its items.
  virtual void on_complete() = 0;

  /// What the work done for this subscriber should have in its context.
  [[nodiscard]] virtual context subscriber_context() const { return {}; }
};

/// Takes the items of a publisher. Its signals come one at a time, though perhaps on different threads, and must
/// neither block nor throw. If one throws, heddle's publishers cancel the subscription and tell the error handler.
template <class T>
class subscriber : public any_subscriber {
 public:
  /// One of the items that were requested.
  virtual void on_next(T item) = 0;
};

/// A source of items that sends no more than its subscribers ask for.
template <class T>
class publisher {
 public:
  using value_type = T;

  virtual ~publisher() = default;

  /// Starts a subscription. It throws only if `to` is null: any other failure is signalled to the subscriber.
  virtual void subscribe(std::shared_ptr<subscriber<T>> to) = 0;
};

}  // namespace heddle
