#pragma once

#include <heddle/cancellation.hpp>
#include <heddle/sync/backoff.hpp>
#include <heddle/time.hpp>

#include <concepts>
#include <cstddef>
#include <exception>
#include <utility>

namespace heddle {

/// Awaits `fn()` until it succeeds, and gives its result. After an exception for which `worth_retrying` gives true, it
/// waits as `policy` says and tries again. Any other exception, or the last one, is thrown.
///
/// Cancelling it cancels the try or the wait, and is never retried. A bad policy throws `std::invalid_argument`.
template <std::invocable F, std::predicate<const std::exception&> Filter>
task<call_result_t<F>> retry(backoff policy, F fn, Filter worth_retrying) {
  policy.validate();
  for (std::ptrdiff_t failures = 1;; ++failures) {
    try {
      co_return co_await heddle::invoke_task(fn);
    } catch (const std::exception& error) {
      if (is_cancelled() || !policy.allows_retry(failures) || !worth_retrying(error)) throw;
    }
    co_await sleep_for(policy.delay(failures));
  }
}

/// The same, retrying after every `std::exception`.
template <std::invocable F>
task<call_result_t<F>> retry(backoff policy, F fn) {
  return heddle::retry(policy, std::move(fn), [](const std::exception& /*error*/) { return true; });
}

/// The same, with the default policy.
template <std::invocable F>
task<call_result_t<F>> retry(F fn) {
  return heddle::retry(backoff{}, std::move(fn));
}

}  // namespace heddle
