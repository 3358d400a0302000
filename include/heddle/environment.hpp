#pragma once

#include <heddle/context.hpp>
#include <heddle/failure.hpp>
#include <heddle/job.hpp>

#include <memory>
#include <vector>

namespace heddle {

/// What the core needs of a runtime: dispatchers for the roles, a place for failures, and the root of all jobs.
/// `runtime` is the usual one, and a test's stands in for it.
class environment {
 public:
  environment(const environment&) = delete;
  environment& operator=(const environment&) = delete;

  /// The current task's, or null.
  [[nodiscard]] static environment* current() noexcept;

  /// The dispatcher that plays `kind`. For `role::loop`, the one for work that came from no loop. Any thread may ask.
  virtual dispatcher& dispatcher_for(role kind) = 0;

  /// The dispatchers that it owns and has made so far, which last as long as it does. Any thread may ask.
  [[nodiscard]] virtual std::vector<const dispatcher*> dispatchers() const { return {}; }

  /// The ancestor of every job here. Cancelling it refuses new work; it ends once all work has.
  [[nodiscard]] const job& root() const noexcept { return root_; }

  /// Shared, as the handle of a failed job may outlive the runtime.
  [[nodiscard]] const std::shared_ptr<const error_handler>& on_error() const noexcept { return on_error_; }

 protected:
  /// With no handler, failures are logged.
  explicit environment(error_handler handler = {});
  /// The derived class must first cancel `root()` and see it end.
  virtual ~environment();

 private:
  std::shared_ptr<const error_handler> on_error_;
  job root_;
};

}  // namespace heddle
