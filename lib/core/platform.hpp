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

/// Copies memory that another thread may be changing or unmapping. Gives false if it cannot.
bool copy_if_mapped(void* to, const void* from, std::size_t size) noexcept;

/// Whether `address` is in the code or static data of the program or one of its libraries.
bool in_program_image(const void* address) noexcept;

/// Maps `size` bytes aligned to `size`, a power of two. Throws `std::bad_alloc`.
void* map_aligned(std::size_t size, bool use_huge_pages);
void unmap(void* memory, std::size_t size) noexcept;

}  // namespace heddle::detail
