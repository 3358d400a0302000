#pragma once

#include <cstddef>
#include <cstdint>

namespace heddle {

/// Starts to bring memory that another thread has written into this one's cache. The address need not be valid.
inline void prefetch_for_writing(const void* start, std::size_t size = 1) noexcept {
  for (std::size_t offset = 0; offset < size; offset += 64) {
    const std::uintptr_t line = reinterpret_cast<std::uintptr_t>(start) + offset;
#if defined(__x86_64__)
    // Without -mprfchw, the built-in function asks for a shared copy, and the write then has to ask again.
    asm("prefetchw (%0)" : : "r"(line));
#else
    __builtin_prefetch(reinterpret_cast<const void*>(line), 1);
#endif
  }
}

}  // namespace heddle
