#include <heddle/spare_work.hpp>

#include <heddle/detail/fork.hpp>

#include "thread.hpp"

namespace heddle {

void spare_work::attach() noexcept { detail::local_thread().spare = this; }

void spare_work::detach() noexcept { detail::local_thread().spare = nullptr; }

void spare_work::show(detail::job_core* job, detail::thread_state& self) noexcept {
  if (job_.load(std::memory_order_relaxed) == job) return;
  const biased_mutex::guard held(lock_, self);
  job_.store(job, std::memory_order_relaxed);
}

bool spare_work::steal() noexcept {
  // The job cannot end its step while this is held, so its forks stay open.
  detail::thread_state& self = detail::local_thread();
  const biased_mutex::guard held(lock_, self);
  detail::job_core* job = job_.load(std::memory_order_relaxed);
  return job != nullptr && detail::fork::steal_from(*job, self);
}

}  // namespace heddle
