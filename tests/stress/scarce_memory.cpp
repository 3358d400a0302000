#include "scarce_memory.hpp"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <new>

namespace stress {

namespace {

constinit std::atomic<bool> armed = false;
constinit std::atomic<bool> lasting = false;
constinit std::atomic<long> left = 0;
constinit std::atomic<long> in_use = 0;

[[maybe_unused]] const int pool_off = setenv("HEDDLE_FRAME_POOL", "off", 1);

void* allocate(std::size_t size, std::size_t alignment) noexcept {
  if (armed.load(std::memory_order_relaxed)) {
    const long before = left.fetch_sub(1, std::memory_order_relaxed);
    if (before == 0 || (before < 0 && lasting.load(std::memory_order_relaxed))) return nullptr;
  }
  in_use.fetch_add(1, std::memory_order_relaxed);
  return std::aligned_alloc(alignment, (std::max<std::size_t>(size, 1) + alignment - 1) / alignment * alignment);
}

void* allocate_or_throw(std::size_t size, std::size_t alignment) {
  void* memory = allocate(size, alignment);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}

void give_back(void* memory) noexcept {
  if (memory != nullptr) in_use.fetch_sub(1, std::memory_order_relaxed);
  std::free(memory);
}

}  // namespace

scarce_memory::scarce_memory(long allowed, bool stays_scarce) noexcept {
  left = allowed;
  lasting = stays_scarce;
  armed = true;
}

scarce_memory::~scarce_memory() { armed = false; }

bool scarce_memory::struck() noexcept { return left < 0; }

long scarce_memory::blocks_in_use() noexcept { return in_use; }

}  // namespace stress

void* operator new(std::size_t size) { return stress::allocate_or_throw(size, alignof(std::max_align_t)); }
void* operator new(std::size_t size, std::align_val_t alignment) {
  return stress::allocate_or_throw(size, static_cast<std::size_t>(alignment));
}
void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept {
  return stress::allocate(size, alignof(std::max_align_t));
}
void operator delete(void* memory) noexcept { stress::give_back(memory); }
void operator delete(void* memory, std::size_t /*size*/) noexcept { stress::give_back(memory); }
void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept { stress::give_back(memory); }
void operator delete(void* memory, std::size_t /*size*/, std::align_val_t /*alignment*/) noexcept {
  stress::give_back(memory);
}
