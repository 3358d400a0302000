#pragma once

#if __cplusplus < 202002L
#error "heddle needs C++20: compile with -std=c++20 or later"
#elif defined(__clang__)
#if __clang_major__ < 22
#error "heddle needs Clang 22 or GCC 16.2, or later: install one, and name it in CXX"
#endif
#elif defined(__GNUC__) && __GNUC__ * 100 + __GNUC_MINOR__ < 1602
#error "heddle needs GCC 16.2 or Clang 22, or later: install one, and name it in CXX"
#endif

// For a `static` function that a hot path rarely calls: it saves the registers that it uses, so the caller need not.
// Nothing exported has this convention, so objects from GCC and Clang still mix.
#if defined(__clang__) && defined(__x86_64__)
#define HEDDLE_RARELY_CALLED [[gnu::cold, gnu::noinline, maybe_unused, clang::preserve_most]]
#else
#define HEDDLE_RARELY_CALLED [[maybe_unused]]
#endif

namespace heddle::detail {

/// Gives `pointer` back, but keeps the compiler from fetching it and its neighbour with one wide load, which would
/// stall until their narrow stores have reached the cache.
template <class T>
[[gnu::always_inline]] inline T* loaded_alone(T* pointer) noexcept {
  asm("" : "+r"(pointer));
  return pointer;
}

}  // namespace heddle::detail

// GCC warns about the frame that it makes for any coroutine template in a header, once that is given a local lambda.
// The warning is on by default and no caller can avoid it.
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic ignored "-Wsubobject-linkage"
#endif
