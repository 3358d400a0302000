#pragma once

#include <heddle/dispatchers/event_loop.hpp>

namespace heddle {

/// Sees an event loop's phases and queues change: see `event_loop::set_observer`. Called on the loop's thread.
class loop_observer {
 public:
  loop_observer(const loop_observer&) = delete;
  loop_observer& operator=(const loop_observer&) = delete;

  /// The loop enters one of the five phases of a turn.
  virtual void phase_began(loop_phase phase) noexcept = 0;

  /// The loop has nothing to do, and will wait in its poll phase.
  virtual void went_idle() noexcept = 0;

  /// The running step has put `entry` on `queue`. `deadline` is for the queue of timers, and otherwise `never`.
  virtual void queued(const void* entry, loop_phase queue, time_point deadline) noexcept = 0;

  /// `entry` is about to be called or, if not `runs`, has been withdrawn.
  virtual void dequeued(const void* entry, bool runs) noexcept = 0;

 protected:
  loop_observer() = default;
  ~loop_observer() = default;
};

}  // namespace heddle
