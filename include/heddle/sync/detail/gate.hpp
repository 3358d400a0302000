#pragma once

#include <heddle/sync/detail/wait_queue.hpp>

#include <cstddef>

namespace heddle::detail {

/// Holds its waiters until a count reaches zero. An event is one whose count is one.
class gate {
 public:
  /// `name` is what messages call the owner, such as "an event".
  gate(std::ptrdiff_t count, const char* name) noexcept : count_(count), name_(name) {}
  gate(const gate&) = delete;
  gate& operator=(const gate&) = delete;
  ~gate();

  /// Gives false, and does nothing, if the count is less than `steps`.
  bool count_down(std::ptrdiff_t steps) noexcept;
  void reset(std::ptrdiff_t count) noexcept;
  [[nodiscard]] std::ptrdiff_t count() const noexcept;

 private:
  friend class gate_wait;

  mutable biased_mutex lock_;
  std::ptrdiff_t count_;
  wait_queue waiters_;
  const char* name_;
};

class [[nodiscard("this does not wait until it is awaited: write co_await before it")]] gate_wait : public waiter {
 public:
  explicit gate_wait(gate& at) noexcept : gate_(&at) {}

  bool try_now() noexcept {
    const auto held = hold(gate_->lock_);
    return gate_->count_ == 0;
  }
  void start() noexcept;
  bool cancel() noexcept final;
  [[nodiscard]] const char* what() const noexcept final { return name_; }

 private:
  gate* gate_;
  const char* name_ = gate_->name_;
};

}  // namespace heddle::detail
