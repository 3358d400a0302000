#pragma once

#include <heddle/detail/compiler.hpp>

#include <coroutine>
#include <memory>
#include <optional>
#include <source_location>
#include <type_traits>
#include <utility>
#include <variant>

namespace heddle::detail {

class job_core;

/// The part of a task's promise that does not depend on its type: one link of a job's stack.
/// The first three fields are set when the task is awaited.
// NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init)
struct frame {
  job_core* job;
  frame* caller;            ///< Null at the bottom of a job, and of a child of `when_all`.
  void* result;             ///< The caller's `result_slot`.
  std::source_location at;  ///< The latest `co_await`, or the function's start.

  [[nodiscard]] std::coroutine_handle<> handle() noexcept { return std::coroutine_handle<frame>::from_promise(*this); }
};

/// `T`, with `std::monostate` standing for void.
template <class T>
using non_void = std::conditional_t<std::is_void_v<T>, std::monostate, T>;

/// `T` as a container can hold it.
template <class T>
using storable =
    std::conditional_t<std::is_reference_v<T>, std::reference_wrapper<std::remove_reference_t<T>>, non_void<T>>;

/// Room for a result of any type. Empty means that the work failed or was cancelled.
template <class T>
class result_slot {
  using stored = storable<std::remove_cv_t<T>>;

 public:
  result_slot() = default;
  // The optional's own would be one wide copy, which stalls on a value and a flag that have just been stored.
  result_slot(result_slot&& other) noexcept(std::is_nothrow_move_constructible_v<stored>) {
    if (other.filled()) value_.emplace(std::move(*other.value_));
  }
  result_slot(const result_slot&) = default;
  result_slot& operator=(result_slot&&) = default;
  result_slot& operator=(const result_slot&) = default;
  ~result_slot() = default;

  [[nodiscard]] bool filled() const noexcept { return value_.has_value(); }
  void clear() noexcept { value_.reset(); }

  template <class U>
  void set(U&& value) {
    if constexpr (std::is_reference_v<T>) {
      value_.emplace(value);
    } else {
      value_.emplace(std::forward<U>(value));
    }
  }

  std::remove_reference_t<T>& get() noexcept { return *value_; }
  T take() { return static_cast<T&&>(get()); }
  T&& take_non_void() noexcept { return static_cast<T&&>(get()); }

 private:
  std::optional<stored> value_;
};

template <>
class result_slot<void> {
 public:
  [[nodiscard]] bool filled() const noexcept { return filled_; }
  void clear() noexcept { filled_ = false; }
  void set(std::monostate /*nothing*/ = {}) noexcept { filled_ = true; }
  static void take() noexcept {}
  static std::monostate take_non_void() noexcept { return {}; }

 private:
  bool filled_ = false;
};

}  // namespace heddle::detail
