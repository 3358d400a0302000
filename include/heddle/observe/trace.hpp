#pragma once

#include <heddle/clock.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <source_location>
#include <string>
#include <vector>

namespace heddle::observe {

/// Starts to record every step in the process, and drops any earlier trace. Once about `bytes` are full, the oldest
/// steps make room; a step takes about 250. Callable from any thread at any time, as are the functions below.
void start_trace(std::size_t bytes = std::size_t{16} << 20U);

/// Stops recording, and keeps what there is.
void stop_trace() noexcept;

/// Whether steps are being recorded.
[[nodiscard]] bool tracing() noexcept;

/// One step of a task. Times are the steady clock's, counted from `start_trace`.
struct trace_step {
  /// Its thread's position in `trace::threads`.
  std::size_t thread = 0;
  /// Its task's position in `trace::tasks`.
  std::size_t task = 0;
  /// The task was suspended from the end of its previous step until `ready`, and then queued until `begin`.
  duration ready{};
  duration begin{};
  /// For a step that had not ended, the moment when the trace was stopped or read.
  duration end{};
  /// What it was suspended for. Empty if it only yielded, moved or was launched.
  const char* waited_for = "";
  /// The await that it resumed from. At line zero in a first step.
  std::source_location resumed_at{};
  /// The position of the task's previous step, and of the step that launched, woke or moved it, if they are recorded.
  std::optional<std::size_t> previous{};
  std::optional<std::size_t> cause{};
};

/// A job, as it was at its first recorded step.
struct trace_task {
  /// The first 47 bytes of its name, if it has one.
  std::string name;
  /// A short name for the function that it runs.
  std::string function;
  /// The first 47 bytes of its request's id, if it works for one.
  std::string request_id;
  /// That request's span, which unlike its id the client cannot choose. Otherwise zero.
  std::uint64_t request = 0;
};

/// What was recorded.
struct trace {
  /// The threads' names.
  std::vector<std::string> threads;
  std::vector<trace_task> tasks;
  /// In the order that they began.
  std::vector<trace_step> steps;
  /// Whether older steps have had to make room.
  bool wrapped = false;
};

/// A copy of the present or latest trace. Recording goes on meanwhile.
[[nodiscard]] trace read_trace();

/// The trace in Chrome's trace event format, which Perfetto opens: a track for each thread, a slice for each step, and
/// an arrow wherever work passes from one thread to another.
[[nodiscard]] std::string to_perfetto_json(const trace& recorded);

}  // namespace heddle::observe
