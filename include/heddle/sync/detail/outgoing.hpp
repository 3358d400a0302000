#pragma once

// How a send holds its item.
//
// A cancelled `ch.send(std::move(x))` must leave `x` alone, so the send borrows it. But the argument may as well be a
// temporary, which no overload can tell from `std::move(x)`, and the send may outlive it: `return ch.send(make())`.
// So the argument arrives inside a `loan`. That is a temporary too, made just after the argument and so destroyed just
// before it. If the send is still alive then, it moves the item into itself.

#include <concepts>
#include <functional>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

namespace heddle::detail {

/// Calls a function that returns a send, as in `with_timeout(1s, [&] { return ch.send(std::move(x)); })`.
///
/// There the send outlives its expression and yet must not take `x`. Meanwhile, what dies with the function can be told
/// by its address: its temporaries and locals are on the stack below this call.
class sending_call {
 public:
  template <class F, class... Args>
  [[gnu::noinline]] static auto call(F& fn, Args&&... args) {
    const sending_call marked(__builtin_frame_address(0));
    return call_below(fn, std::forward<Args>(args)...);
  }

  /// Whether such a call is under way, and `object` is no part of its stack.
  [[nodiscard]] static bool is_outlived_by(const void* object) noexcept;

  sending_call(const sending_call&) = delete;
  sending_call& operator=(const sending_call&) = delete;

 private:
  explicit sending_call(const void* frame) noexcept;
  ~sending_call();

  template <class F, class... Args>
  [[gnu::noinline]] static auto call_below(F& fn, Args&&... args) {
    return std::invoke(fn, std::forward<Args>(args)...);
  }

  const void* frame_;
  const void* job_;
  const sending_call* outer_;
};

/// Moving one of these changes nothing, so a send simply keeps a copy.
template <class T>
concept sent_by_copy = std::is_trivially_copyable_v<T>;

template <class T>
class outgoing;

/// An rvalue argument of `send`, until the end of the expression that it is in.
template <class T>
class loan {
 public:
  template <std::same_as<T> U>
  loan(U&& item) noexcept : item_(std::addressof(item)) {}  // NOLINT(bugprone-forwarding-reference-overload)
  loan(const loan&) = delete;
  loan& operator=(const loan&) = delete;
  ~loan() noexcept(std::is_nothrow_move_constructible_v<T>) {
    if (borrower_ != nullptr) borrower_->end_loan();
  }

 private:
  friend outgoing<T>;

  T* item_;
  outgoing<T>* borrower_ = nullptr;
};

/// The item of a send: borrowed, or its own.
template <class T>
class outgoing {
 public:
  template <class U>
  outgoing(std::in_place_t /*tag*/, U&& item) : owned_(std::in_place, std::forward<U>(item)) {}
  explicit outgoing(loan<T>& lent) noexcept : borrowed_(lent.item_), loan_(&lent) { lent.borrower_ = this; }

  // NOLINTNEXTLINE(performance-noexcept-move-constructor): it is as the item's.
  outgoing(outgoing&& other) noexcept(std::is_nothrow_move_constructible_v<T>)
      : owned_(std::move(other.owned_)), borrowed_(other.borrowed_), loan_(std::exchange(other.loan_, nullptr)) {
    if (loan_ != nullptr) loan_->borrower_ = this;
  }
  outgoing& operator=(outgoing&&) = delete;
  ~outgoing() {
    if (loan_ != nullptr) loan_->borrower_ = nullptr;
  }

  [[nodiscard]] T& get() noexcept { return borrowed_ != nullptr ? *borrowed_ : *owned_; }

 private:
  friend loan<T>;

  void end_loan() {
    loan_ = nullptr;
    if (sending_call::is_outlived_by(borrowed_)) return;
    owned_.emplace(std::move(*borrowed_));
    borrowed_ = nullptr;
  }

  std::optional<T> owned_;
  T* borrowed_ = nullptr;
  loan<T>* loan_ = nullptr;
};

template <sent_by_copy T>
class outgoing<T> {
 public:
  template <class U>
  outgoing(std::in_place_t /*tag*/, U&& item) : owned_(std::forward<U>(item)) {}

  [[nodiscard]] T& get() noexcept { return owned_; }

 private:
  T owned_;
};

}  // namespace heddle::detail
