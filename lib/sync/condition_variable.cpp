#include <heddle/sync/condition_variable.hpp>

#include <heddle/cancellation.hpp>

#include <stdexcept>

namespace heddle {

class condition_variable::notification final : public detail::waiter {
 public:
  notification(condition_variable& of, lock_guard& guard) noexcept : condition_(of), guard_(guard) {}

  // Joining the queue comes first, so that whoever takes the lock next can wake this.
  void start() noexcept {
    {
      const auto held = hold(condition_.lock_);
      condition_.waiters_.push(*this);
    }
    guard_.unlock();
  }

  bool cancel() noexcept override {
    const auto held = hold(condition_.lock_);
    return withdraw();
  }

  [[nodiscard]] const char* what() const noexcept override { return "a condition_variable"; }

 private:
  condition_variable& condition_;
  lock_guard& guard_;
};

condition_variable::~condition_variable() {
  const biased_mutex::guard held(lock_);
  waiters_.expect_empty("a condition_variable");
}

task<> condition_variable::check(const lock_guard& guard) {
  if (!guard.owns_lock()) throw std::logic_error("heddle: a condition_variable's wait needs a guard that holds a lock");
  co_await cancellation_point();
}

task<> condition_variable::wait(lock_guard& guard) {
  if (!guard.owns_lock() || is_cancelled()) co_await check(guard);
  const detail::guard_wait<lock_guard> relock(*guard.held_.source(), guard.held_.count());

  block waiting;
  const auto notified = co_await waiting.run([&] { return notification(*this, guard); });
  if (!guard.owns_lock()) guard = co_await non_cancellable([&] { return relock; });
  if (notified.failed()) std::rethrow_exception(notified.failure());
  if (is_cancelled()) {
    if (notified.completed()) notify_one();
    co_await end_as_cancelled();
  }
}

void condition_variable::notify_one() noexcept {
  detail::wake_list woken;
  const biased_mutex::guard held(lock_);
  if (detail::waiter* first = waiters_.first(woken)) woken.serve(*first);
}

void condition_variable::notify_all() noexcept {
  detail::wake_list woken;
  const biased_mutex::guard held(lock_);
  waiters_.serve_all(woken);
}

}  // namespace heddle
