#include "thread.hpp"

#include <heddle/failure.hpp>

#include "platform.hpp"

#include <array>
#include <cstddef>
#include <mutex>
#include <new>
#include <utility>

namespace heddle::detail {

constinit thread_local thread_state* thread_record = nullptr;

namespace {

constinit std::mutex records_mutex;
constinit thread_state* unused_records = nullptr;

// No lock can be taken without a record, nor can the caller be told. So the first ones need no allocation.
constexpr std::size_t reserved_records = 256;
alignas(thread_state) constinit std::array<std::byte, reserved_records * sizeof(thread_state)> reserve{};
constinit std::atomic<std::size_t> records_made = 0;

thread_state* make_record() noexcept {
  const std::size_t index = records_made++;
  if (index < reserved_records) return new (&reserve[index * sizeof(thread_state)]) thread_state;
  auto* made = new (std::nothrow) thread_state;
  if (made == nullptr) stop_program("heddle: there is no memory for another thread's record: use fewer threads");
  return made;
}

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

void claim_thread_record() noexcept {
  {
    const std::lock_guard held(records_mutex);
    thread_record = unused_records;
    if (unused_records != nullptr) unused_records = unused_records->next_unused;
  }
  if (thread_record == nullptr) {
    thread_record = make_record();
    if (can_fence_all_threads()) thread_record->key = reinterpret_cast<std::uintptr_t>(thread_record);
  }
  // A record claimed after this has been destroyed, by a later destructor of the exiting thread, is not recycled.
  static thread_local const record_lease lease;
}

thread_state& this_thread() noexcept { return local_thread(); }

}  // namespace heddle::detail
