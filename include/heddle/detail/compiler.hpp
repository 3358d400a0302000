#pragma once

#if __cplusplus < 202002L
#error "heddle needs C++20: compile with -std=c++20 or later"
#elif defined(__clang__)
#if __clang_major__ < 19
#error \
    "heddle needs Clang 19 or GCC 13 at least: older ones miscompile coroutines. Install clang-19 and set CXX=clang++-19"
#endif
#elif defined(__GNUC__) && __GNUC__ < 13
#error \
    "heddle needs GCC 13 or Clang 19 at least: older ones miscompile coroutines. Install clang-19 and set CXX=clang++-19"
#endif

// For a `static` function that a hot path rarely calls: it saves the registers that it uses, so the caller need not.
// Nothing exported has this convention, so objects from GCC and Clang still mix.
#if defined(__clang__) && defined(__x86_64__)
#define HEDDLE_RARELY_CALLED [[gnu::cold, gnu::noinline, maybe_unused, clang::preserve_most]]
#else
#define HEDDLE_RARELY_CALLED [[maybe_unused]]
#endif

// GCC warns about the frame that it makes for any coroutine template in a header, once that is given a local lambda.
// The warning is on by default and no caller can avoid it.
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic ignored "-Wsubobject-linkage"
#endif
