#pragma once

#include <heddle/dispatcher.hpp>
#include <heddle/job.hpp>

#include <functional>
#include <memory>
#include <string>

namespace heddle {

/// The base of a dispatcher on someone else's loop: a GUI's, libuv's, a game's frame loop.
///
/// A derived class implements `wake`, and has its loop answer that by calling `run_pending`. Its destructor calls
/// `detach` before it lets go of whatever `wake` uses. Timers are kept by a thread of their own, unless it overrides
/// `start_timer` and `stop_timer`; if it does, they must go on firing during `drain`.
class foreign_loop : public dispatcher {
 public:
  ~foreign_loop() override;

  /// Runs steps on the loop's thread: those that are ready now, and those that they post for a moment longer. If any
  /// are left, it calls `wake`. A step may enter the loop again, as a modal dialog does, and the other jobs then go on.
  void run_pending() noexcept;

  /// For when the loop has exited: detaches, and runs steps on the calling thread, sleeping between them, until
  /// `awaited` has ended. To end all work, cancel an `owned_scope` and pass its `lifetime()`, or a runtime's `root()`.
  void drain(const job& awaited);

  /// Calls `turn`, which runs the loop once and may sleep in it, until `awaited` has ended. Unlike `drain`, this serves
  /// the loop's own callbacks, which even a cancelled task may be waiting for.
  void turn_until_ended(const job& awaited, const std::function<void()>& turn) noexcept;

  /// Once this returns, `wake` is not being called and never will be again. Steps still queue, for `drain`.
  void detach() noexcept;

  void post(runnable& step) noexcept final;

 protected:
  /// By default it counts as one thread and as a loop, so that `heddle::loop` leads back to it from a pool.
  explicit foreign_loop(std::string name, dispatcher_traits traits = {.single_thread = true, .is_loop = true});

  /// Makes the loop call `run_pending` soon, and not inside this call. Called from any thread, one at a time, and not
  /// again until `run_pending` has begun. It must not use this dispatcher.
  virtual void wake() noexcept = 0;

 private:
  struct queue;

  void signal() noexcept;

  std::unique_ptr<queue> queue_;
};

}  // namespace heddle
