#pragma once

#include <heddle/dispatchers/event_loop.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace heddle::observe {

/// A callback, or a step of a task, in a recording.
struct loop_entry {
  /// Such as "timer 2", "microtask 1" or a task's name.
  std::string label;
  /// For a timer, how long it was set for.
  std::optional<duration> delay{};
  /// The first line that it printed when it ran.
  std::string first_line{};
};

/// What has just happened in a frame.
enum class loop_action : std::uint8_t { runs, queues, withdraws, prints, returns, waits };

/// The loop just after something has happened. Entries are positions in `loop_recording::entries`.
struct loop_frame {
  loop_action action = loop_action::runs;
  /// The entry that runs, is queued or withdrawn, prints or returns.
  std::optional<std::size_t> subject{};
  /// By the loop's clock, from the start of the recording.
  duration time{};
  /// Counted from one.
  std::size_t turn = 1;
  /// One of the five phases of a turn.
  loop_phase phase = loop_phase::poll;
  std::optional<std::size_t> running{};
  /// Each queue, with the next to run first.
  std::vector<std::size_t> timers{};
  std::vector<std::size_t> next_ticks{};
  std::vector<std::size_t> microtasks{};
  std::vector<std::size_t> immediates{};
  /// How many lines of `loop_recording::output` there are by now.
  std::size_t printed = 0;
};

/// A run of an event loop, which the live page can step through.
struct loop_recording {
  std::string title;
  std::vector<loop_entry> entries{};
  std::vector<loop_frame> frames{};
  std::vector<std::string> output{};
  /// False if it reached the limit of 1,000 frames, or memory ran out, and the rest is missing.
  bool complete = true;
};

/// Records the calling task's event loop for as long as it lives. Make, use and destroy it on that loop.
class loop_recorder {
 public:
  /// Throws `std::logic_error` outside a task on an event loop, or if that loop is already observed.
  explicit loop_recorder(std::string title);
  loop_recorder(const loop_recorder&) = delete;
  loop_recorder& operator=(const loop_recorder&) = delete;
  ~loop_recorder();

  /// Adds a line to the recording's output, as `console.log` would. Throws `std::logic_error` on another thread.
  void print(std::string line);

  /// What has been recorded so far.
  [[nodiscard]] const loop_recording& recording() const noexcept;

 private:
  class camera;
  std::unique_ptr<camera> camera_;
};

}  // namespace heddle::observe
