#pragma once

#include <cstddef>

// What the core needs of the operating system.
namespace heddle::detail {

/// Whether `fence_all_threads` works, and tools that watch for races can do without seeing it.
bool can_fence_all_threads() noexcept;

/// Returns once every running thread of the process has passed a full memory barrier.
void fence_all_threads() noexcept;

/// Whether the program runs under a sanitizer, which must see each frame's allocation.
bool under_sanitizer() noexcept;

/// Maps `size` bytes aligned to `size`, a power of two. Throws `std::bad_alloc`.
void* map_aligned(std::size_t size, bool use_huge_pages);
void unmap(void* memory, std::size_t size) noexcept;

}  // namespace heddle::detail
