#pragma once

#include <heddle/suspension.hpp>

#include <coroutine>
#include <exception>
#include <utility>

namespace heddle::detail {

template <class A>
concept has_member_co_await = requires(A&& awaitable) { std::forward<A>(awaitable).operator co_await(); };

template <class A>
concept has_free_co_await = requires(A&& awaitable) { operator co_await(std::forward<A>(awaitable)); };

/// What the language would call `await_ready` on.
template <class A>
decltype(auto) standard_awaiter(A&& awaitable) {
  if constexpr (has_member_co_await<A>) {
    return std::forward<A>(awaitable).operator co_await();
  } else if constexpr (has_free_co_await<A>) {
    return operator co_await(std::forward<A>(awaitable));
  } else {
    return std::forward<A>(awaitable);
  }
}

template <class A>
using standard_awaiter_t = decltype(standard_awaiter(std::declval<A>()));

template <class A>
concept standard_awaitable = requires(standard_awaiter_t<A>& awaiter) {
  awaiter.await_ready();
  awaiter.await_resume();
};

/// The coroutine that another library resumes in a task's place. All it does is complete the task's wait.
struct relay {
  struct promise_type : pooled {
    struct hand_back : std::suspend_always {
      static void await_suspend(std::coroutine_handle<promise_type> self) noexcept { self.promise().wait->complete(); }
    };

    relay get_return_object() noexcept { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
    static std::suspend_always initial_suspend() noexcept { return {}; }
    static hand_back final_suspend() noexcept { return {}; }
    static void return_void() noexcept {}
    void unhandled_exception() noexcept { failure = std::current_exception(); }

    suspension* wait = nullptr;
    std::exception_ptr failure;
  };

  std::coroutine_handle<promise_type> handle;
};

/// Awaits another library's awaitable. That may resume on any thread; the task goes on, and takes the result, on its
/// own.
template <class A>
class foreign_wait final : public suspension {
 public:
  static constexpr bool cancellable = false;

  explicit foreign_wait(A&& awaitable) : awaiter_(standard_awaiter(std::forward<A>(awaitable))) {}
  foreign_wait(const foreign_wait&) = delete;
  foreign_wait& operator=(const foreign_wait&) = delete;
  ~foreign_wait() {
    if (relay_) relay_.destroy();
  }

  bool try_now() {
    asked_ = true;
    return static_cast<bool>(awaiter_.await_ready());
  }

  void start() {
    if (!asked_ && awaiter_.await_ready()) return complete();
    relay_ = suspend_on(awaiter_).handle;
    relay_.promise().wait = this;
    relay_.resume();
  }

  decltype(auto) result() {
    if (relay_ && relay_.promise().failure) std::rethrow_exception(relay_.promise().failure);
    return awaiter_.await_resume();
  }

  [[nodiscard]] const char* what() const noexcept override { return "another library's awaitable"; }

 private:
  using awaiter = standard_awaiter_t<A>;

  struct suspend_only : std::suspend_always {
    auto await_suspend(std::coroutine_handle<relay::promise_type> self) { return target->await_suspend(self); }
    std::remove_reference_t<awaiter>* target;
  };

  static relay suspend_on(awaiter& target) { co_await suspend_only{{}, std::addressof(target)}; }

  awaiter awaiter_;
  std::coroutine_handle<relay::promise_type> relay_;
  bool asked_ = false;
};

}  // namespace heddle::detail
