#pragma once

#include <heddle/detail/compiler.hpp>

#include <array>
#include <cstdint>
#include <source_location>
#include <typeinfo>

namespace heddle {

/// One step of a job: from when a thread takes it up until it waits, yields, moves or ends.
struct step_info {
  /// As `job_info::id`. A later job may get the same.
  std::uintptr_t job = 0;
  /// Whether it is the job's first step.
  bool first = false;
  /// Whether it runs inside the step that launched it.
  bool nested = false;
  /// What the job was suspended for. Empty if it only yielded, moved or was launched.
  const char* waited_for = "";
  /// The task that the job runs, if known. In a first step, it is only known by the end.
  std::source_location origin{};
  /// What was launched.
  const std::type_info* callable = nullptr;
  /// The innermost awaits from which it resumes. The unused ones are at line zero.
  std::array<std::source_location, 4> stack{};
};

/// Sees steps begin and end: what tracers and profilers are made of. While there is none, a step pays one branch.
///
/// Steps nest, as in an inline launch. An observer that comes or goes during a step may miss either end of it.
class step_observer {
 public:
  step_observer(const step_observer&) = delete;
  step_observer& operator=(const step_observer&) = delete;

  /// Called on the step's thread, in the job's context.
  virtual void step_began(const step_info& step) noexcept = 0;

  /// Called on the same thread. By now the job may be running on another, or gone, so its context must not be read.
  virtual void step_ended(const step_info& step) noexcept = 0;

  /// A job is about to be queued, as it was launched, was woken, or enters a block on another dispatcher.
  /// Only the observer of all threads is told, on the thread that does it, perhaps under a lock: call nothing of
  /// heddle's from here.
  virtual void job_ready(std::uintptr_t /*job*/) noexcept {}

  /// Makes `observer` the one that sees all threads, or with null, none. Calls may still reach the one before after
  /// this has returned, so it must never be destroyed.
  static void observe_all_threads(step_observer* observer) noexcept;

 protected:
  step_observer() = default;
  ~step_observer() = default;

  /// Starts to see the calling thread's steps, along with any other observers.
  void observe_this_thread() noexcept;

  /// Undoes that, if it was done, on the same thread. It may be called from `step_began` or `step_ended`.
  void leave_this_thread() noexcept;

  /// The `step_info::job` of the step that the calling thread is in, or zero.
  [[nodiscard]] static std::uintptr_t job_in_step() noexcept;

 private:
  friend class observed_step;

  step_observer* next_ = nullptr;
};

}  // namespace heddle
