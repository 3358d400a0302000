#pragma once

#include <heddle/flow/detail/broadcast.hpp>
#include <heddle/flow/sequential.hpp>

#include <concepts>
#include <cstddef>
#include <memory>
#include <utility>

namespace heddle {

/// A value that tasks can watch. Setting it never waits, and a slow collector skips to the newest value.
/// If `T` has `==`, no collector gets the same value twice in a row. All members are callable from any thread.
///
/// Values are copied and compared under a lock, so those operations must not use this object.
template <std::copyable T>
class state_flow {
 public:
  /// Starts with this value.
  explicit state_flow(T initial = T()) : shared_(std::make_shared<state>(1, 0, overflow::drop_oldest)) {
    access held(*shared_);
    shared_->push(initial, held);
  }
  state_flow(const state_flow&) = delete;
  state_flow& operator=(const state_flow&) = delete;

  /// Collectors get the last value, and then end.
  ~state_flow() { shared_->close(); }

  /// The present value, and then each later one, for as long as this object lives. The flow may outlive it.
  [[nodiscard]] flow<T> as_flow() const {
    if constexpr (std::equality_comparable<T>) {
      return state::reading(shared_) | flows::drop_repeats();
    } else {
      return state::reading(shared_);
    }
  }

  /// A copy of the present value.
  [[nodiscard]] T value() const {
    const access held(*shared_);
    return shared_->newest(held);
  }

  /// Replaces the value, and wakes the collectors if it differs.
  void set(T value) {
    update([&value](const T& /*old*/) { return std::move(value); });
  }

  /// Replaces the value by `fn(value)`, with no other change in between. `fn` runs under the lock, so keep it short.
  template <std::invocable<const T&> F>
  void update(F fn) {
    access held(*shared_);
    T next = fn(shared_->newest(held));
    if constexpr (std::equality_comparable<T>) {
      if (next == shared_->newest(held)) return;
    }
    shared_->push(next, held);
  }

  /// How many tasks are collecting.
  [[nodiscard]] std::size_t collectors() const { return shared_->reader_count(); }

 private:
  using state = detail::broadcast<T>;
  using access = detail::broadcast_core::access;

  std::shared_ptr<state> shared_;
};

}  // namespace heddle
