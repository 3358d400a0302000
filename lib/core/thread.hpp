#pragma once

#include <heddle/detail/thread_state.hpp>

namespace heddle::detail {

extern constinit thread_local thread_state* thread_record;

thread_state& claim_thread_record() noexcept;

/// `this_thread`, inlined. For compiled code that is no part of a coroutine.
inline thread_state& local_thread() noexcept {
  thread_state* record = thread_record;
  return record != nullptr ? *record : claim_thread_record();
}

inline job_core* running_job() noexcept { return thread_record != nullptr ? thread_record->job : nullptr; }

}  // namespace heddle::detail
