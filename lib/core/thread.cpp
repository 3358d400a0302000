#include "thread.hpp"

#include "platform.hpp"

#include <mutex>
#include <utility>

namespace heddle::detail {

constinit thread_local thread_state* thread_record = nullptr;

namespace {

constinit std::mutex records_mutex;
constinit thread_state* unused_records = nullptr;

/// Recycles the thread's record when it exits. The next owner inherits its biases, which the mutex makes safe.
struct record_lease {
  record_lease() = default;
  record_lease(const record_lease&) = delete;
  record_lease& operator=(const record_lease&) = delete;
  ~record_lease() {
    const std::lock_guard held(records_mutex);
    thread_record->next_unused = unused_records;
    unused_records = std::exchange(thread_record, nullptr);
  }
};

}  // namespace

thread_state& claim_thread_record() noexcept {
  {
    const std::lock_guard held(records_mutex);
    thread_record = unused_records;
    if (unused_records != nullptr) unused_records = unused_records->next_unused;
  }
  if (thread_record == nullptr) {
    thread_record = new thread_state;  // NOLINT(bugprone-unhandled-exception-at-new): no lock can be taken without it.
    if (can_fence_all_threads()) thread_record->key = reinterpret_cast<std::uintptr_t>(thread_record);
  }
  // A record claimed after this has been destroyed, by a later destructor of the exiting thread, is not recycled.
  static thread_local const record_lease lease;
  return *thread_record;
}

thread_state& this_thread() noexcept { return local_thread(); }

}  // namespace heddle::detail
