#include "observed_step.hpp"

#include "job_stack.hpp"
#include "thread.hpp"

namespace heddle {

constinit std::atomic<step_observer*> detail::observer_of_all{nullptr};

void detail::announce_ready(const job_core& job) noexcept {
  if (step_observer* observer = observer_of_all.load(std::memory_order_acquire)) {
    observer->job_ready(reinterpret_cast<std::uintptr_t>(&job));
  }
}

void step_observer::observe_all_threads(step_observer* observer) noexcept { detail::observer_of_all = observer; }

void step_observer::observe_this_thread() noexcept { next_ = std::exchange(detail::local_thread().observers, this); }

void step_observer::leave_this_thread() noexcept {
  step_observer** link = &detail::local_thread().observers;
  while (*link != nullptr && *link != this) link = &(*link)->next_;
  if (*link != nullptr) *link = next_;
}

std::uintptr_t step_observer::job_in_step() noexcept { return reinterpret_cast<std::uintptr_t>(detail::running_job()); }

namespace {
constinit thread_local observed_step* innermost_step = nullptr;
}

observed_step::observed_step(detail::job_core& job) noexcept
    : info{.job = reinterpret_cast<std::uintptr_t>(&job),
           .first = job.next_step == detail::step::start,
           .nested = job.depth != 0,
           .waited_for = detail::wait_of(job),
           .callable = &job.callable_type()},
      thread_(*job.thread),
      outer_(std::exchange(innermost_step, this)) {
  info.origin = job.origin.load(std::memory_order_relaxed);
  std::size_t filled = 0;
  detail::walk_stack(job, job.top, [&](const detail::frame* at) {
    info.stack[filled] = at->at;
    return ++filled < info.stack.size() ? at : nullptr;
  });
  tell(&step_observer::step_began);
}

observed_step::~observed_step() {
  tell(&step_observer::step_ended);
  innermost_step = outer_;
}

void observed_step::note_origin(const detail::job_core& job) noexcept {
  if (innermost_step == nullptr || innermost_step->info.job != reinterpret_cast<std::uintptr_t>(&job)) return;
  innermost_step->info.origin = job.origin.load(std::memory_order_relaxed);
}

void observed_step::tell(void (step_observer::*event)(const step_info&) noexcept) const noexcept {
  if (step_observer* observer = detail::observer_of_all.load(std::memory_order_acquire)) (observer->*event)(info);
  for (step_observer* observer = thread_.observers; observer != nullptr; observer = observer->next_) {
    (observer->*event)(info);
  }
}

}  // namespace heddle
