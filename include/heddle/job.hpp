#pragma once

#include <heddle/errors.hpp>
#include <heddle/intrusive_list.hpp>
#include <heddle/suspension.hpp>

#include <concepts>
#include <cstdint>
#include <type_traits>
#include <utility>

namespace heddle {

enum class job_state : std::uint8_t {
  created,    ///< Launched, and yet to take its first step.
  active,     ///< Running on a thread.
  suspended,  ///< Waiting for something.
  resuming,   ///< Ready, in its dispatcher's queue.
  completed,
  failed,
  cancelled
};

/// The state's name, in lower case.
[[nodiscard]] const char* to_string(job_state state) noexcept;

/// Hears of a job's end without waiting for it.
class job_listener : public list_node<job_listener> {
 public:
  /// Called once, on the thread where the job ended. It must not block.
  virtual void job_ended() noexcept = 0;

 protected:
  job_listener() = default;
  job_listener(const job_listener&) = default;
  ~job_listener() = default;
};

namespace detail {
class join_wait;
}

/// A handle to a launched job. Dropping it does nothing to the job, which its scope owns.
/// It is safe from any thread, and after the job and its scope are gone. An empty handle acts as a completed job.
class job {
 public:
  job() = default;
  job(const job& other) noexcept : core_(other.core_) {
    if (core_ != nullptr) core_->add_handle();
  }
  job(job&& other) noexcept : core_(std::exchange(other.core_, nullptr)) {}
  job& operator=(job other) noexcept {
    std::swap(core_, other.core_);
    return *this;
  }
  ~job() {
    if (core_ != nullptr) core_->drop_handle();
  }

  /// Cancels the job and its descendants, each of which stops at its next wait. It never blocks, and runs none of their
  /// code apart from `std::stop_callback`s. Cancelling again, or after the end, does nothing.
  void cancel() const noexcept {
    if (core_ != nullptr) core_->cancel();
  }

  /// Waits until the job has ended and cleaned up. It does not throw the job's failure.
  /// Cancelling the wait leaves the job alone.
  [[nodiscard]] detail::join_wait join() const noexcept;

  [[nodiscard]] job_state state() const noexcept;

  /// Whether it has completed, failed or been cancelled.
  [[nodiscard]] bool done() const noexcept { return core_ == nullptr || core_->has_ended(); }

  /// Whether it is cancelled and has yet to end.
  [[nodiscard]] bool cancelling() const noexcept;

  /// Has `listener` told of the job's end. Gives false, and does nothing, if it has already ended.
  [[nodiscard]] bool listen(job_listener& listener) const;

  /// Undoes a `listen` that gave true. Gives false if it is too late: the listener has been, or is about to be, told.
  bool unlisten(job_listener& listener) const noexcept;

  bool operator==(const job& other) const noexcept = default;

  /// The core's side: takes over one handle.
  explicit job(detail::job_core* adopted) noexcept : core_(adopted) {}
  [[nodiscard]] detail::job_core* core() const noexcept { return core_; }

 private:
  detail::job_core* core_ = nullptr;
};

/// The job that the calling thread runs, or an empty handle. Children of `when_all` may share their parent's.
[[nodiscard]] job current_job() noexcept;

/// For an operation whose result will never come, since the job that was to produce it was cancelled: throws
/// `cancelled_error`. If that cancellation covers the current task too, the task ends as cancelled, not as failed.
[[noreturn]] void throw_awaited_was_cancelled();

namespace detail {

class join_wait : public suspension, protected job_listener {
 public:
  explicit join_wait(job target) noexcept : target_(std::move(target)) {}

  [[nodiscard]] bool try_now() const noexcept { return target_.done(); }
  void start();
  bool cancel() noexcept override { return target_.unlisten(*this); }
  [[nodiscard]] const char* what() const noexcept override { return "another job"; }

 protected:
  [[nodiscard]] job_core& target() const noexcept { return *target_.core(); }
  void job_ended() noexcept override { cancel_requested() ? complete_cancelled() : complete(); }

 private:
  job target_;
};

/// A cancellation that has ended the target may still be on its way to the job that waits. That job must then unwind,
/// and not be thrown at.
class result_wait_base : public join_wait {
 public:
  using join_wait::join_wait;

  [[nodiscard]] bool try_now() const noexcept { return join_wait::try_now() && !target_cancelled(); }
  void start();

 protected:
  /// Throws what stands in for the target's result, unless it completed. With `take`, that result is then spent.
  void check_result(bool take) const;

 private:
  [[nodiscard]] bool target_cancelled() const noexcept { return target().state == run_state::cancelled; }
  void job_ended() noexcept override;

  job_core* waiting_ = nullptr;
};

template <class T>
class job_with_result : public job_core {
 public:
  result_slot<T> result;
};

/// `std::vector<std::unique_ptr<T>>` claims to be copyable, so look inside containers.
template <class T>
consteval bool really_copyable() {
  if constexpr (requires {
                  typename T::allocator_type;
                  typename T::value_type;
                }) {
    if constexpr (!std::is_same_v<typename T::value_type, T>) return really_copyable<typename T::value_type>();
  }
  return std::is_copy_constructible_v<T>;
}

template <class T, bool Take>
class result_wait final : public result_wait_base {
 public:
  using result_wait_base::result_wait_base;

  T result() {
    check_result(Take);
    auto& slot = static_cast<job_with_result<T>&>(target()).result;
    if constexpr (Take || std::is_void_v<T>) {
      return slot.take();
    } else {
      return slot.get();
    }
  }
};

}  // namespace detail

inline detail::join_wait job::join() const noexcept { return detail::join_wait(*this); }

/// A job with a result, which `co_await` gives. That throws the job's failure, or `cancelled_error` if the job was
/// cancelled on its own. Cancelling the wait leaves the job, and its result, alone.
///
/// Awaiting an lvalue copies the result, and may be repeated. Awaiting an rvalue, or a result that cannot be copied,
/// moves it out, after which another await throws `std::logic_error`.
template <class T>
class deferred : public job {
  static constexpr bool moves = !std::is_void_v<T> && !std::is_reference_v<T> && !std::is_trivially_copyable_v<T>;

 public:
  deferred() = default;
  explicit deferred(detail::job_with_result<T>* adopted) noexcept : job(adopted) {}

  auto operator co_await() const& {
    return detail::result_wait < T, moves && !detail::really_copyable<T>() > (checked(*this));
  }
  auto operator co_await() && { return detail::result_wait<T, moves>(checked(std::move(*this))); }

 private:
  static job checked(job handle) {
    if (handle.core() == nullptr)
      detail::throw_misuse("heddle: this deferred is empty: it was moved from, or never set");
    return handle;
  }
};

}  // namespace heddle
