#pragma once

#include <heddle/awaitable.hpp>
#include <heddle/frame_pool.hpp>

#include <coroutine>
#include <cstddef>
#include <source_location>
#include <utility>

namespace heddle {

template <class T = void>
class task;

namespace detail {

/// Remembers the newest frame of this thread, for the check that no child borrows from its scope's body.
void note_frame(const void* memory, std::size_t size) noexcept;

class promise_base : public frame, public pooled {
 public:
#ifndef NDEBUG
  // NOLINTNEXTLINE(misc-new-delete-overloads): the sized form is the match.
  static void* operator new(std::size_t size) {
    void* memory = pool_allocate(size);
    note_frame(memory, size);
    return memory;
  }
  // Declared here, since GCC takes a pair from two classes for a mismatch.
  static void operator delete(void* memory, std::size_t size) noexcept { pool_free(memory, size); }
#endif

  static std::suspend_always initial_suspend() noexcept { return {}; }

  /// A task that succeeds runs off its end and frees itself. One that fails stops, and the job destroys it.
  auto final_suspend() noexcept {
    struct ending : std::suspend_always {
      [[nodiscard]] bool await_ready() const noexcept { return succeeded; }
      bool succeeded;
    };
    const bool succeeded = job->next_step == step::proceed;
    if (succeeded) job->top = caller;
    return ending{{}, succeeded};
  }

  template <awaitable A>
  [[gnu::always_inline]] auto await_transform(A&& awaited,
                                              std::source_location here = std::source_location::current()) {
    at = here;
    return make_awaiter(*this, std::forward<A>(awaited));
  }

  template <class A>
    requires(!awaitable<A>)
  std::suspend_never await_transform(A&& /*awaited*/) {
    static_assert(awaitable<A>,
                  "heddle: this cannot be awaited: call a coroutine first, as in co_await fetch(id), and wait for a "
                  "job with co_await job.join()");
    return {};
  }
};

template <class T>
class returning : public promise_base {
 public:
  template <class U = T>
    requires std::convertible_to<U, T>
  void return_value(U&& value) {
    static_assert(!std::is_reference_v<T> || std::is_lvalue_reference_v<U>,
                  "heddle: this task would return a reference to a temporary: return by value");
    static_cast<result_slot<T>*>(result)->set(std::forward<U>(value));
  }
};

template <>
class returning<void> : public promise_base {
 public:
  void return_void() noexcept { static_cast<result_slot<void>*>(result)->set(); }
};

/// Awaits a task, as a call.
template <class T>
class call {
 public:
  explicit call(frame& callee) noexcept : callee_(&callee) {}

  bool await_ready() noexcept {
    job_core& job = *callee_->job;
    const frame* caller = callee_->caller;
    callee_->result = &result_;
    job.enter(*callee_);
    return job.top == caller;
  }

  void await_suspend(std::coroutine_handle<> /*caller*/) noexcept {}

  T await_resume() {
    if (!result_.filled()) [[unlikely]] {
      rethrow_task_failure();
    }
    return result_.take();
  }

 private:
  frame* callee_;
  result_slot<T> result_;
};

}  // namespace detail

/// The promise of `task<T>`. Another coroutine type that runs as a task, such as a flow, derives its promise from this,
/// adding no member aligned beyond 16, and runs the task that `get_return_object` gives.
template <class T>
class task_promise : public detail::returning<T> {
 public:
  // User-provided, so that the compiler does not zero fields that awaiting sets.
  task_promise() noexcept {}  // NOLINT(modernize-use-equals-default)

  task<T> get_return_object(std::source_location start = std::source_location::current()) noexcept {
    this->at = start;
    return task<T>(*this);
  }

  void unhandled_exception() noexcept {
    // A local's destructor may have thrown after `co_return`.
    static_cast<detail::result_slot<T>*>(this->result)->clear();
    this->job->fail();
  }
};

/// A coroutine that gives a `T`. It does nothing until it is awaited, which may happen once.
///
/// Awaiting it is a call: it runs in the awaiting job, on the same thread, and its exceptions pass through. If the job
/// is cancelled while the task waits, the task's frame is destroyed and the `co_await` never returns.
template <class T>
class [[nodiscard("a task does nothing until it is awaited: write co_await f(), or s.launch(f)")]] task {
 public:
  using promise_type = task_promise<T>;
  using value_type = T;

  task(task&& other) noexcept : frame_(detail::loaded_alone(std::exchange(other.frame_, nullptr))) {}
  task& operator=(task&& other) noexcept {
    task old(std::move(other));
    std::swap(frame_, old.frame_);
    return *this;
  }
  ~task() {
    if (frame_ != nullptr) frame_->handle().destroy();
  }

  /// The core's side: hands the frame over to `job`, whose stack then owns it.
  detail::frame& release(detail::job_core& job, detail::frame* caller) {
    if (frame_ == nullptr) [[unlikely]] {
      detail::throw_misuse("heddle: this task was already awaited or moved from: call the coroutine again");
    }
    detail::frame& released = *std::exchange(frame_, nullptr);
    released.job = &job;
    released.caller = caller;
    return released;
  }

  [[nodiscard]] const void* address() const noexcept {
    return frame_ != nullptr ? frame_->handle().address() : nullptr;
  }

  detail::call<T> await_in(detail::frame& caller) { return detail::call<T>(release(*caller.job, &caller)); }

 private:
  friend promise_type;

  explicit task(detail::frame& created) noexcept : frame_(&created) {}

  detail::frame* frame_;
};

namespace detail {

template <class T>
inline constexpr bool is_task = false;
template <class T>
inline constexpr bool is_task<task<T>> = true;

}  // namespace detail
}  // namespace heddle
