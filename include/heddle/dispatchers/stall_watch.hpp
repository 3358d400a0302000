#pragma once

#include <heddle/clock.hpp>
#include <heddle/job.hpp>

#include <memory>

namespace heddle {

namespace detail {
class stall_watcher;
}

/// Logs one warning for each step that holds an event loop for too long, with the task's name and where it last
/// resumed. A runtime has one for its own loops; for others, pass one to `event_loop::run` or to a `loop_group`.
///
/// A loop times its own first thousand steps, and warns when the slow one has ended. After those, after such a warning,
/// or once the loop does I/O, one thread takes over and warns while the step still runs, at most an eighth of the
/// threshold late. That thread sleeps for as long as the loops do. A loop with a replaced clock is not watched.
class stall_watch {
 public:
  /// Names the tasks under `root`. With `duration::max()` it does nothing. It must outlive the loops' `run`.
  /// Throws `std::invalid_argument` if `threshold` is under a millisecond.
  stall_watch(job root, duration threshold);
  stall_watch(const stall_watch&) = delete;
  stall_watch& operator=(const stall_watch&) = delete;
  ~stall_watch();

  /// How long a step may take.
  [[nodiscard]] duration threshold() const noexcept { return threshold_; }

 private:
  friend class event_loop;

  duration threshold_;
  std::unique_ptr<detail::stall_watcher> watcher_;
};

}  // namespace heddle
