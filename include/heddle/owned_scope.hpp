#pragma once

#include <heddle/environment.hpp>
#include <heddle/scope.hpp>

namespace heddle {

/// A supervisor directly under the runtime, for an object that runs tasks, and for work that outlives a request.
///
/// Launch into it from any thread, and from plain code. Its jobs take the context given here, by default on the
/// creator's loop, and nothing from whoever launches them. Launching once it is closed throws `closed_error`.
///
/// End it with `co_await close()`, or let its jobs hold their object by `shared_ptr`, so that the last to end destroys
/// it. A destructor cannot wait: destroying it while other jobs are alive stops the program and names them.
class owned_scope : public scope {
 public:
  /// Under the current task's runtime. Throws `std::logic_error` outside a task, and `closed_error` after shutdown.
  explicit owned_scope(context shared = {});
  explicit owned_scope(environment& runtime, context shared = {});
  owned_scope(const owned_scope&) = delete;
  owned_scope& operator=(const owned_scope&) = delete;
  ~owned_scope();

  /// Refuses new jobs, cancels the present ones, and waits for them. The wait cannot be cancelled.
  task<> close();

  /// Refuses new jobs and lets the present ones finish. If cancelled, it cancels them and still waits.
  task<> drain();

  /// Refuses new jobs and cancels the present ones, without waiting.
  void cancel() noexcept { lifetime_.cancel(); }

  /// A job that ends once the scope is closed and empty.
  [[nodiscard]] const job& lifetime() const noexcept { return lifetime_; }

 private:
  void refuse_new_jobs() noexcept;

  job lifetime_;
};

}  // namespace heddle
