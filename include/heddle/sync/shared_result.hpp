#pragma once

#include <heddle/block.hpp>
#include <heddle/scope.hpp>
#include <heddle/sync/event.hpp>

#include <atomic>
#include <concepts>
#include <exception>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

namespace heddle {

namespace detail {

/// The part of a shared result that does not depend on its type.
class shared_outcome {
 public:
  shared_outcome() = default;
  shared_outcome(const shared_outcome&) = delete;
  shared_outcome& operator=(const shared_outcome&) = delete;
  ~shared_outcome();

  /// Gives true to the one caller that is to `publish`.
  [[nodiscard]] bool claim() noexcept { return !claimed_.exchange(true); }
  void publish(std::exception_ptr failure) noexcept;

  /// Ends the waits with `cancelled_error`, unless it is settled.
  void abandon() noexcept;

  /// Once `settled` is set: throws unless there is a value.
  void check();

  [[nodiscard]] bool failed() const noexcept { return settled.is_set() && (failure_ || abandoned_); }

  event settled;

 private:
  std::exception_ptr failure_;
  bool abandoned_ = false;
  std::atomic<bool> claimed_ = false;
  std::atomic<bool> observed_ = false;
};

}  // namespace detail

/// A result that is set once and that any number of tasks may await, on any threads and dispatchers. Copies share it.
///
/// `co_await` gives a copy of the value, or throws the failure. Cancelling one waiter affects neither the others nor
/// whatever produces the result. A failure that nobody awaited goes to the error handler when the last copy is
/// destroyed.
template <class T = void>
class shared_result {
  static_assert(std::is_void_v<T> || (std::is_object_v<T> && std::is_copy_constructible_v<T>),
                "heddle: each waiter gets a copy of a shared_result's value: share a std::shared_ptr to it");

  struct state : detail::shared_outcome {
    std::optional<detail::non_void<T>> value;
  };

  struct wait final : detail::gate_wait {
    explicit wait(std::shared_ptr<state> of) noexcept : gate_wait(of->settled.wait()), shared(std::move(of)) {}

    T result() const {
      shared->check();
      if constexpr (!std::is_void_v<T>) return std::as_const(*shared->value);
    }

    std::shared_ptr<state> shared;
  };

 public:
  /// One that is yet to be set.
  shared_result() : state_(std::make_shared<state>()) {}

  /// Launches `fn()` as a child of `owner`, and shares its result. Its failure goes to the waiters, and fails no scope.
  /// If the child is cancelled, they throw `cancelled_error`.
  template <std::invocable F>
    requires std::convertible_to<call_result_t<F>, T>
  shared_result(scope& owner, F fn) : shared_result() {
    // A deleter runs even if the child never starts.
    std::unique_ptr<state, abandon> producer(state_.get(), abandon{state_});
    owner.launch([result = *this, unsettled = std::move(producer), work = std::move(fn)]() mutable -> task<> {
      block attempt;
      auto ended = co_await attempt.run(work);
      if (ended.failed()) {
        result.fail(ended.failure());
      } else if constexpr (std::is_void_v<T>) {
        co_await std::move(ended);
        result.set();
      } else {
        result.set(co_await std::move(ended));
      }
    });
  }

  // Moving copies, so that there is no empty state to misuse.
  shared_result(const shared_result&) = default;
  shared_result& operator=(const shared_result&) = default;
  ~shared_result() = default;

  /// Sets the value and wakes every waiter. Gives false, and does nothing, if it was already set or failed.
  /// If making the value throws, that is the failure. Callable from plain code on any thread.
  template <class... Args>
    requires std::constructible_from<detail::non_void<T>, Args...>
  bool set(Args&&... args) const noexcept {
    if (!state_->claim()) return false;
    std::exception_ptr failure;
    try {
      state_->value.emplace(std::forward<Args>(args)...);
    } catch (...) {
      failure = std::current_exception();
    }
    state_->publish(std::move(failure));
    return true;
  }

  /// The same with a failure. A null one throws `std::invalid_argument`.
  bool fail(std::exception_ptr failure) const {
    if (!failure) throw std::invalid_argument("heddle: fail needs an exception: use std::make_exception_ptr");
    if (!state_->claim()) return false;
    state_->publish(std::move(failure));
    return true;
  }

  /// Whether awaiting it needs no wait.
  [[nodiscard]] bool ready() const noexcept { return state_->settled.is_set(); }

  /// Whether it is ready, and awaiting it throws.
  [[nodiscard]] bool failed() const noexcept { return state_->failed(); }

  /// Waits for the result. If cancelled, it ends at once.
  auto operator co_await() const noexcept { return wait(state_); }

 private:
  struct abandon {
    void operator()(state* unsettled) const noexcept { unsettled->abandon(); }
    std::shared_ptr<state> alive;
  };

  std::shared_ptr<state> state_;
};

template <std::invocable F>
shared_result(scope&, F) -> shared_result<call_result_t<F>>;

}  // namespace heddle
