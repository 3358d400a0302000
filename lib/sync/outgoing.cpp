#include <heddle/sync/detail/outgoing.hpp>

#include <heddle/job.hpp>

#include <cstdint>

// AddressSanitizer keeps locals off the real stack. The caller may be built with it even if this file is not.
extern "C" {
[[gnu::weak]] void* __asan_get_current_fake_stack();
[[gnu::weak]] void* __asan_addr_is_in_fake_stack(void* fake_stack, void* address, void** begin, void** end);
}

namespace heddle::detail {

namespace {

thread_local const sending_call* innermost = nullptr;

std::uintptr_t number(const void* address) noexcept { return reinterpret_cast<std::uintptr_t>(address); }

/// Where the frame of `object` is on the real stack, if AddressSanitizer has moved it, and otherwise null.
const void* real_frame_of(const void* object) noexcept {
  if (__asan_get_current_fake_stack == nullptr) return nullptr;
  return __asan_addr_is_in_fake_stack(__asan_get_current_fake_stack(), const_cast<void*>(object), nullptr, nullptr);
}

}  // namespace

sending_call::sending_call(const void* frame) noexcept
    : frame_(frame), job_(current_job().core()), outer_(std::exchange(innermost, this)) {}

sending_call::~sending_call() { innermost = outer_; }

[[gnu::noinline]] bool sending_call::is_outlived_by(const void* object) noexcept {
  // A job that the call launched inline is a coroutine, whose temporaries need not be on the stack.
  if (innermost == nullptr || innermost->job_ != current_job().core()) return false;
  const std::uintptr_t top = number(innermost->frame_);
  if (const void* frame = real_frame_of(object)) return number(frame) > top;
  return number(object) > top || number(object) < number(__builtin_frame_address(0));
}

}  // namespace heddle::detail
