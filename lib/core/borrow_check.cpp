// Builds without NDEBUG look for children that point into the frame of their scope's body. The search is over raw
// bytes, and a pointer that is held need not be used, so it only ever warns.

#include <heddle/detail/nursery.hpp>

#include "job_extras.hpp"

#include <cstring>
#include <string>

namespace heddle::detail {

namespace {

constinit thread_local const void* newest_frame = nullptr;
constinit thread_local std::size_t newest_frame_size = 0;

/// How far below its caller's frame the locals of a body that is a plain function are taken to reach.
constexpr std::uintptr_t plain_body_reach = std::uintptr_t{32} * 1024;

}  // namespace

void note_frame(const void* memory, std::size_t size) noexcept {
  newest_frame = memory;
  newest_frame_size = size;
}

void scope_core::watch_body(const void* frame_or_null, const void* stack) noexcept {
  if (stack != nullptr) {
    body_begin_ = reinterpret_cast<std::uintptr_t>(stack) - plain_body_reach;
    body_end_ = reinterpret_cast<std::uintptr_t>(stack);
  } else if (frame_or_null == newest_frame) {
    body_begin_ = reinterpret_cast<std::uintptr_t>(newest_frame);
    body_end_ = reinterpret_cast<std::uintptr_t>(newest_frame) + newest_frame_size;
  }
}

void scope_core::check_borrowing(job_core& child, const void* callable, std::size_t size) const noexcept {
  for (std::size_t offset = 0; offset + sizeof(void*) <= size; offset += sizeof(void*)) {
    std::uintptr_t word = 0;
    std::memcpy(&word, static_cast<const char*>(callable) + offset, sizeof word);
    if (word >= body_begin_ && word < body_end_) child.traits |= job_core::borrows_body;
  }
}

void scope_core::warn_of_borrowers() noexcept try {
  std::string borrower;
  {
    const biased_mutex::guard held(owner->lock);
    for (job_core* child = children.first(); child != nullptr && borrower.empty(); child = children.after(*child)) {
      if ((child->traits & job_core::borrows_body) == 0) continue;
      const biased_mutex::guard child_held(child->lock);
      if (!child->has_ended()) borrower = label(*child);
    }
  }
  if (borrower.empty()) return;
  log_warning("heddle: the body of a scope in " + label(*owner) + " has ended, while its child " + borrower +
              " holds a pointer into the body's locals: pass a copy, use s.make, or fan out with when_all");
} catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the check is a courtesy.
}

}  // namespace heddle::detail
