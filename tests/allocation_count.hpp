#pragma once

#include <cstddef>

/// How often the program has called `operator new`, on any thread. It does not count under a sanitizer.
std::size_t allocations() noexcept;
