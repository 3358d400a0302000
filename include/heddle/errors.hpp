#pragma once

#include <stdexcept>

namespace heddle {

/// A block was cut short by its `with_timeout` or `with_deadline`.
class timeout_error : public std::runtime_error {
 public:
  timeout_error();
};

/// Work that was cancelled has no result to give.
///
/// Awaiting a `deferred` that was cancelled on its own throws this as an ordinary error. In a job that is itself
/// cancelled, it ends the task that lets it escape as cancelled, not as failed: see `throw_if_cancelled`.
class cancelled_error : public std::runtime_error {
 public:
  cancelled_error();
};

/// Work was offered to a scope that is closed, or to a runtime or dispatcher that has shut down.
class closed_error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Every copy of a `continuation` was destroyed without being completed.
class dropped_continuation : public std::runtime_error {
 public:
  dropped_continuation();
};

}  // namespace heddle
