#pragma once

// Node's callbacks. Each is a child job of `owner`, whose dispatcher must be an event loop. So the scope waits for it,
// cancels it, and takes its exception, and the job's `cancel` is `clearTimeout`.

#include <heddle/dispatchers/event_loop.hpp>
#include <heddle/scope.hpp>

#include <algorithm>
#include <chrono>
#include <concepts>
#include <utility>

namespace heddle {
namespace detail {

template <class F>
task<> call_in_phase(loop_phase phase, duration delay, bool repeats, F fn) {
  do {
    co_await event_loop::phase_wait(phase, delay);
    co_await heddle::invoke_task(fn);
  } while (repeats);
}

template <class F>
job schedule_callback(scope& owner, loop_phase phase, F fn, duration delay = {}, bool repeats = false) {
  return owner.launch_inline(call_in_phase<F>, phase, delay, repeats, std::move(fn));
}

template <class Rep, class Period>
duration timer_delay(std::chrono::duration<Rep, Period> delay) noexcept {
  return std::max<duration>(to_duration(delay), std::chrono::milliseconds(1));
}

}  // namespace detail

/// Calls `fn` as soon as the present callback or step is over.
template <std::invocable F>
job next_tick(scope& owner, F fn) {
  return detail::schedule_callback(owner, loop_phase::next_tick, std::move(fn));
}

/// Calls `fn` once the present callback or step is over and the next-tick queue is empty.
template <std::invocable F>
job queue_microtask(scope& owner, F fn) {
  return detail::schedule_callback(owner, loop_phase::microtask, std::move(fn));
}

/// Calls `fn` in the next check phase, after I/O has had its turn.
template <std::invocable F>
job set_immediate(scope& owner, F fn) {
  return detail::schedule_callback(owner, loop_phase::check, std::move(fn));
}

/// Calls `fn` in a timers phase, after `delay` or a millisecond, whichever is longer.
template <class Rep, class Period, std::invocable F>
job set_timeout(scope& owner, std::chrono::duration<Rep, Period> delay, F fn) {
  return detail::schedule_callback(owner, loop_phase::timers, std::move(fn), detail::timer_delay(delay));
}

/// As `set_timeout`, and again that long after each call, until it is cancelled or throws.
template <class Rep, class Period, std::invocable F>
job set_interval(scope& owner, std::chrono::duration<Rep, Period> period, F fn) {
  return detail::schedule_callback(owner, loop_phase::timers, std::move(fn), detail::timer_delay(period), true);
}

}  // namespace heddle
