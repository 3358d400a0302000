#pragma once

#include <heddle/detail/thread_state.hpp>

namespace heddle::detail {

extern constinit thread_local thread_state* thread_record;

void claim_thread_record() noexcept;
HEDDLE_RARELY_CALLED static void claim_rarely() noexcept { claim_thread_record(); }

/// `this_thread`, inlined. For compiled code that is no part of a coroutine.
inline thread_state& local_thread() noexcept {
  if (thread_record == nullptr) [[unlikely]] {
    claim_rarely();
  }
  return *thread_record;
}

inline job_core* running_job() noexcept { return thread_record != nullptr ? thread_record->job : nullptr; }

}  // namespace heddle::detail
