#pragma once

#include <heddle/detail/compiler.hpp>

#include <cstddef>
#include <cstdint>
#include <new>

namespace heddle {

namespace detail {

// The size is nearly always a constant, so its class is worked out in the caller.
inline constexpr std::size_t pool_granule = 16;
inline constexpr std::size_t largest_pooled = 2048;
constexpr std::size_t size_class_of(std::size_t size) noexcept { return (size + pool_granule - 1) / pool_granule; }

[[nodiscard]] void* take_block(std::size_t size_class);
void give_block(void* memory, std::size_t size_class) noexcept;

}  // namespace detail

/// Gives `size` bytes, aligned to 16, from the pool that holds coroutine frames. Throws `std::bad_alloc`.
/// Large sizes come from `operator new`. So do all sizes under a sanitizer, or with `HEDDLE_FRAME_POOL=off` in the
/// environment, which is for Valgrind and heap profilers.
[[nodiscard]] inline void* pool_allocate(std::size_t size) {
  return size <= detail::largest_pooled ? detail::take_block(detail::size_class_of(size)) : ::operator new(size);
}

/// Gives back what `pool_allocate(size)` gave. Callable from any thread.
inline void pool_free(void* memory, std::size_t size) noexcept {
  size <= detail::largest_pooled ? detail::give_block(memory, detail::size_class_of(size)) : ::operator delete(memory);
}

/// A base class that makes `new` and `delete` use the frame pool.
struct pooled {
  // NOLINTNEXTLINE(misc-new-delete-overloads): the sized form is the match, as the pool needs the size.
  static void* operator new(std::size_t size) { return pool_allocate(size); }
  static void operator delete(void* memory, std::size_t size) noexcept { pool_free(memory, size); }
};

/// A standard allocator that uses the frame pool.
template <class T>
struct pool_allocator {
  using value_type = T;

  pool_allocator() = default;
  template <class U>
  pool_allocator(const pool_allocator<U>& /*other*/) noexcept {}  // NOLINT(google-explicit-constructor)

  [[nodiscard]] T* allocate(std::size_t count) {
    if (count > SIZE_MAX / sizeof(T)) throw std::bad_array_new_length();
    const std::size_t size = count * sizeof(T);
    return static_cast<T*>(fits() ? pool_allocate(size) : ::operator new(size, std::align_val_t{alignof(T)}));
  }
  void deallocate(T* memory, std::size_t count) noexcept {
    fits() ? pool_free(memory, count * sizeof(T)) : ::operator delete(memory, std::align_val_t{alignof(T)});
  }
  bool operator==(const pool_allocator&) const = default;

 private:
  static constexpr bool fits() noexcept { return alignof(T) <= 16; }
};

namespace detail {

/// `pooled` for objects that hold users' types, whose alignment may exceed the pool's.
struct pooled_object : pooled {
  using pooled::operator new;
  using pooled::operator delete;
  // NOLINTNEXTLINE(misc-new-delete-overloads)
  static void* operator new(std::size_t size, std::align_val_t align) { return ::operator new(size, align); }
  static void operator delete(void* memory, std::size_t /*size*/, std::align_val_t align) noexcept {
    ::operator delete(memory, align);
  }
};

}  // namespace detail
}  // namespace heddle
