#include <heddle/sync/condition_variable.hpp>

#include <heddle/cancellation.hpp>

#include <stdexcept>

namespace heddle {

class condition_variable::notification final : public detail::waiter {
 public:
  // The lock goes here, since `start` is not called in a cancelled job. A scope's body then waits for its children, and
  // those that wait on a condition cannot end without the lock.
  notification(condition_variable& of, lock_guard& guard) noexcept : condition_(of) {
    {
      const biased_mutex::guard held(of.lock_);
      seen_ = of.notifications_;
    }
    guard.unlock();
  }

  // Whoever took the lock next may have notified already.
  void start() noexcept {
    auto held = hold(condition_.lock_);
    if (condition_.notifications_ == seen_) return condition_.waiters_.push(*this);
    held.unlock();
    complete();
  }

  bool cancel() noexcept override {
    const auto held = hold(condition_.lock_);
    return withdraw();
  }

  [[nodiscard]] const char* what() const noexcept override { return "a condition_variable"; }

 private:
  condition_variable& condition_;
  std::uint64_t seen_ = 0;
};

condition_variable::~condition_variable() {
  const biased_mutex::guard held(lock_);
  waiters_.expect_empty("a condition_variable");
}

task<> condition_variable::check(lock_guard& guard) {
  // This only yields, if that is due: `wait` is what stops a cancelled job without keeping the lock from others.
  co_await non_cancellable([] { return cancellation_point(); });
  if (!guard.owns_lock() || is_cancelled()) co_await wait(guard);
}

task<> condition_variable::wait(lock_guard& guard) {
  if (!guard.owns_lock()) throw std::logic_error("heddle: a condition_variable's wait needs a guard that holds a lock");
  const detail::guard_wait<lock_guard> relock(*guard.held_.source(), guard.held_.count());

  block waiting;
  const auto notified = co_await waiting.run([&] { return notification(*this, guard); });
  if (!guard.owns_lock()) guard = co_await non_cancellable([&] { return relock; });
  if (notified.failed()) std::rethrow_exception(notified.failure());
  if (is_cancelled()) {
    if (notified.completed()) {
      notify_one();
      co_await wait(guard);
    }
    co_await end_as_cancelled();
  }
}

void condition_variable::notify_one() noexcept {
  detail::wake_list woken;
  const biased_mutex::guard held(lock_);
  ++notifications_;
  if (detail::waiter* first = waiters_.first(woken)) woken.serve(*first);
}

void condition_variable::notify_all() noexcept {
  detail::wake_list woken;
  const biased_mutex::guard held(lock_);
  ++notifications_;
  waiters_.serve_all(woken);
}

}  // namespace heddle
