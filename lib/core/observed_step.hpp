#pragma once

#include <heddle/detail/job_core.hpp>
#include <heddle/step_observer.hpp>

namespace heddle {

/// Tells the observers that a step of an active job begins, and when it is destroyed, that it has ended.
class observed_step {
 public:
  explicit observed_step(detail::job_core& job) noexcept;
  observed_step(const observed_step&) = delete;
  observed_step& operator=(const observed_step&) = delete;
  ~observed_step();

  [[nodiscard]] static bool wanted(const detail::thread_state& self) noexcept {
    // Not `||`, which would be two branches.
    return (reinterpret_cast<std::uintptr_t>(self.observers) |
            reinterpret_cast<std::uintptr_t>(detail::observer_of_all.load(std::memory_order_relaxed))) != 0;
  }

  /// The running job has learnt its origin in mid-step.
  static void note_origin(const detail::job_core& job) noexcept;

  step_info info;

 private:
  void tell(void (step_observer::*event)(const step_info&) noexcept) const noexcept;

  const detail::thread_state& thread_;
  observed_step* outer_;
};

}  // namespace heddle
