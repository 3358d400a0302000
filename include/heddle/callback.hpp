#pragma once

#include <heddle/errors.hpp>
#include <heddle/failure.hpp>
#include <heddle/frame_pool.hpp>
#include <heddle/suspension.hpp>

#include <atomic>
#include <concepts>
#include <cstdint>
#include <exception>
#include <optional>
#include <type_traits>
#include <utility>

namespace heddle {
namespace detail {

/// What a wait and its continuations share. It outlives the wait, since a callback may come late.
class callback_state : public pooled_object {
 public:
  explicit callback_state(suspension& waiting) noexcept : waiting_(&waiting) {}
  callback_state(const callback_state&) = delete;
  callback_state& operator=(const callback_state&) = delete;

  /// Gives true to one caller alone, who decides how the wait ends.
  [[nodiscard]] bool claim() noexcept {
    return !claimed_.load(std::memory_order_acquire) && !claimed_.exchange(true, std::memory_order_acq_rel);
  }
  void succeed() noexcept { waiting_->complete(); }
  void fail(std::exception_ptr error) noexcept;
  [[noreturn]] void rethrow_failure();

  void add_copy() noexcept { owners_.fetch_add(one_copy, std::memory_order_relaxed); }
  void drop_copy() noexcept;
  void drop_wait() noexcept;

 protected:
  virtual ~callback_state() = default;

 private:
  static constexpr std::uint32_t the_wait = 1;
  static constexpr std::uint32_t one_copy = 2;

  suspension* waiting_;
  std::exception_ptr failure_;
  std::atomic<std::uint32_t> owners_{the_wait + one_copy};
  std::atomic<bool> claimed_{false};
};

template <class T>
class callback_state_of final : public callback_state {
 public:
  using callback_state::callback_state;
  result_slot<T> result;
};

}  // namespace detail

/// The way back to a task that waits in `from_callback`. Copy it freely, and complete it from any thread.
/// If every copy is destroyed unused, the wait throws `dropped_continuation`.
template <class T = void>
class continuation {
 public:
  /// An empty one, which completes nothing.
  continuation() = default;
  continuation(const continuation& other) noexcept : state_(other.state_) {
    if (state_ != nullptr) state_->add_copy();
  }
  continuation(continuation&& other) noexcept : state_(std::exchange(other.state_, nullptr)) {}
  continuation& operator=(continuation other) noexcept {
    std::swap(state_, other.state_);
    return *this;
  }
  ~continuation() {
    if (state_ != nullptr) state_->drop_copy();
  }

  /// Makes `value` the result of the wait. Only the first completion counts: a later one gives false, and leaves its
  /// argument alone. The task resumes on its own dispatcher, never inside this call.
  template <class U = detail::non_void<T>>
    requires std::convertible_to<U, detail::non_void<T>>
  bool resume(U&& value) const noexcept {
    // Once the task resumes it may destroy whatever holds this object.
    detail::callback_state_of<T>* state = state_;
    if (state == nullptr || !state->claim()) return false;
    try {
      state->result.set(std::forward<U>(value));
    } catch (...) {
      state->fail(std::current_exception());
      return true;
    }
    state->succeed();
    return true;
  }

  bool resume() const noexcept  // NOLINT(modernize-use-nodiscard)
    requires std::is_void_v<T>
  {
    return resume(std::monostate{});
  }

  /// Makes the wait throw `error`, or if its job is cancelled, unwind. Only the first completion counts.
  bool fail(std::exception_ptr error) const noexcept {  // NOLINT(modernize-use-nodiscard)
    if (state_ == nullptr || !state_->claim()) return false;
    state_->fail(std::move(error));
    return true;
  }

  /// The core's side: takes over one copy's share.
  explicit continuation(detail::callback_state_of<T>* adopted) noexcept : state_(adopted) {}

 private:
  detail::callback_state_of<T>* state_ = nullptr;
};

/// Asks `from_callback` to leave at once when cancelled.
inline constexpr struct abandon_on_cancel_t {
} abandon_on_cancel;

namespace detail {

template <class T, class Start, bool Abandons>
class [[nodiscard("this does nothing until it is awaited: write co_await before it")]] callback_wait final
    : public suspension {
  using hook = std::invoke_result_t<Start&, continuation<T>>;
  static_assert(std::is_void_v<hook> || std::invocable<std::add_lvalue_reference_t<hook>>,
                "heddle: the function given to from_callback must return nothing, or a cancel hook that takes no "
                "arguments");

 public:
  explicit callback_wait(Start begin) : start_(std::move(begin)) {}
  callback_wait(callback_wait&& other) noexcept(std::is_nothrow_move_constructible_v<Start>)
      : suspension(other), start_(std::move(other.start_)) {}
  callback_wait& operator=(callback_wait&&) = delete;
  ~callback_wait() {
    hook_.reset();
    if (state_ != nullptr) state_->drop_wait();
  }

  void start() {
    if (state_ != nullptr) throw_misuse("heddle: this from_callback was already awaited: call it again");
    state_ = new callback_state_of<T>(*this);
    // Kept through the call, so that an exception is not mistaken for a drop.
    const continuation<T> own(state_);
    try {
      if constexpr (std::is_void_v<hook>) {
        start_(continuation<T>(own));
      } else {
        hook_.emplace(start_(continuation<T>(own)));
      }
    } catch (...) {
      if (state_->claim()) throw;
      report_failure(std::current_exception());
    }
  }

  bool cancel() noexcept override {
    const bool abandoned = Abandons && state_->claim();
    if constexpr (!std::is_void_v<hook>) {
      try {
        if (hook_) (*hook_)();
      } catch (...) {
        report_failure(std::current_exception());
      }
      hook_.reset();
    }
    return abandoned;
  }

  T result() {
    if (!state_->result.filled()) state_->rethrow_failure();
    // The slot is emptied here, so that nothing of the result dies later with a stray continuation.
    result_slot<T> taken = std::move(state_->result);
    state_->result.clear();
    return taken.take();
  }

  [[nodiscard]] const char* what() const noexcept override { return "a callback"; }

 private:
  Start start_;
  std::optional<non_void<std::remove_cvref_t<hook>>> hook_;
  callback_state_of<T>* state_ = nullptr;
};

}  // namespace detail

/// Awaits a callback. `start` is given a `continuation<T>`, begins the operation, and may return a cancel hook.
///
/// If cancelled, the hook runs once, on the job's dispatcher, and the wait goes on until the continuation is completed
/// or dropped, as the operation may still be using borrowed memory. A value is then still delivered; a failure or a
/// drop counts as the cancellation.
template <class T = void, std::invocable<continuation<T>> Start>
detail::callback_wait<T, Start, false> from_callback(Start start) {
  return detail::callback_wait<T, Start, false>(std::move(start));
}

/// For an operation that borrows nothing: if cancelled, runs the hook and leaves at once. Later completions give false.
template <class T = void, std::invocable<continuation<T>> Start>
detail::callback_wait<T, Start, true> from_callback(abandon_on_cancel_t /*tag*/, Start start) {
  return detail::callback_wait<T, Start, true>(std::move(start));
}

}  // namespace heddle
