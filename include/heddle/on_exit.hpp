#pragma once

#include <concepts>
#include <utility>

namespace heddle {

/// Calls `action` as it is destroyed: when its task returns, fails or is cancelled, or with the callable that holds it.
/// The action must not throw. For clean-up that has to wait, use `finally`.
template <std::invocable F>
class [[nodiscard("the action runs as this object ends: give it a name")]] on_exit {
 public:
  explicit on_exit(F action) : action_(std::move(action)) {}
  on_exit(on_exit&& other) noexcept : action_(std::move(other.action_)), due_(std::exchange(other.due_, false)) {}
  on_exit& operator=(on_exit&&) = delete;
  ~on_exit() {
    if (due_) action_();
  }

  /// Makes it do nothing after all.
  void dismiss() noexcept { due_ = false; }

 private:
  F action_;
  bool due_ = true;
};

}  // namespace heddle
