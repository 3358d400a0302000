#pragma once

#include <heddle/cancellation.hpp>
#include <heddle/with_context.hpp>

#include <concepts>
#include <stop_token>
#include <utility>

namespace heddle {

/// Runs `fn(stop_token)` on the blocking pool, and gives its result.
///
/// If cancelled, a call that has not started never does. One that has is asked to stop, and is waited for. It should
/// then throw anything, which counts as the cancellation: a value that it returns is delivered as a whole result.
template <std::invocable<std::stop_token> F>
auto call_blocking(F fn) {
  return heddle::with_context(blocking, [call = std::move(fn)]() mutable -> decltype(auto) {
    try {
      return call(current_stop_token());
    } catch (...) {
      throw_if_cancelled();
      throw;
    }
  });
}

}  // namespace heddle
