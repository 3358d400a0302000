#pragma once

#include <heddle/block.hpp>
#include <heddle/clock.hpp>
#include <heddle/errors.hpp>

#include <chrono>
#include <concepts>
#include <utility>

namespace heddle {

/// A block that cancels itself at a deadline, which its tasks see as `current_deadline()` unless theirs is nearer.
class timeout_block : public block, private timer {
 public:
  explicit timeout_block(duration limit);
  explicit timeout_block(time_point expiry);
  timeout_block(const timeout_block&) = delete;
  timeout_block& operator=(const timeout_block&) = delete;
  ~timeout_block();

  /// Whether the deadline is what ended `work`, an outcome of `run`. If not, pass the outcome on.
  [[nodiscard]] bool expired(const ending& work) noexcept { return work.cancelled() && was_cancelled_directly(); }

 private:
  void open(detail::job_core& host, time_point current, time_point expiry);
  void fire() noexcept override { cancel(); }

  detail::ambient inside_;
  bool started_ = false;
};

namespace detail {

class sleep_base : public suspension, private timer {
 public:
  bool cancel() noexcept override;
  [[nodiscard]] const char* what() const noexcept override { return "a timer"; }

 protected:
  explicit sleep_base(duration count) noexcept { deadline = time_point(count); }
  sleep_base(const sleep_base&) = default;
  ~sleep_base() = default;

  void start_relative();
  void start_absolute();

 private:
  void fire() noexcept override;
};

template <bool Relative>
struct [[nodiscard("a sleep does nothing until it is awaited: write co_await before it")]] sleep final : sleep_base {
  explicit sleep(duration count) noexcept : sleep_base(count) {}
  void start() { Relative ? start_relative() : start_absolute(); }
};

template <class Limit, class F>
task<call_result_t<F>> limit_time(Limit limit, F fn) {
  timeout_block timeout(limit);
  auto result = co_await timeout.run(fn);
  if (timeout.expired(result)) throw timeout_error();
  co_return co_await std::move(result);
}

}  // namespace detail

/// Goes to the back of the dispatcher's queue, so that other work can run. If cancelled, it does not come back.
inline detail::take_step<detail::step::yield> yield() noexcept { return {}; }

/// Waits for `span` at least, to the next millisecond. Zero or less is a `yield`, and a huge span never ends.
/// If cancelled, it ends at once.
template <class Rep, class Period>
detail::sleep<true> sleep_for(std::chrono::duration<Rep, Period> span) noexcept {
  return detail::sleep<true>(to_duration(span));
}

/// As `sleep_for`, up to a moment.
template <class Clock, class Duration>
detail::sleep<false> sleep_until(std::chrono::time_point<Clock, Duration> moment) noexcept {
  return detail::sleep<false>(to_time_point(moment).time_since_epoch());
}

/// Awaits `fn()`. If `limit` passes first, cancels it, waits for its clean-up, and throws `timeout_error`.
/// A block that completes gives its result however late. If cancelled from outside first, it unwinds and does not
/// throw.
template <class Rep, class Period, std::invocable F>
task<call_result_t<F>> with_timeout(std::chrono::duration<Rep, Period> limit, F fn) {
  return detail::limit_time(to_duration(limit), std::move(fn));
}

/// As `with_timeout`, up to a moment.
template <class Clock, class Duration, std::invocable F>
task<call_result_t<F>> with_deadline(std::chrono::time_point<Clock, Duration> moment, F fn) {
  return detail::limit_time(to_time_point(moment), std::move(fn));
}

}  // namespace heddle
