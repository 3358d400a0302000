#include "allocation_count.hpp"

#include <atomic>
#include <cstdlib>
#include <new>

namespace {

constinit std::atomic<std::size_t> count = 0;

void* counted(void* memory) {
  ++count;
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}

}  // namespace

std::size_t allocations() noexcept { return count; }

// Weak, so that the program still links with a sanitizer, which has its own. It is run only without one.
[[gnu::weak]] void* operator new(std::size_t size) { return counted(std::malloc(size + 1)); }
[[gnu::weak]] void* operator new(std::size_t size, std::align_val_t alignment) {
  const auto unit = static_cast<std::size_t>(alignment);
  return counted(std::aligned_alloc(unit, (size / unit + 1) * unit));
}
[[gnu::weak]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::weak]] void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }
[[gnu::weak]] void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept { std::free(memory); }
