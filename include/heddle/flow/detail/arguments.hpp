#pragma once

#include <heddle/clock.hpp>

#include <cstddef>

namespace heddle::detail {

/// Gives `count`, or throws `std::invalid_argument`, naming `what`, if it is below `least`.
std::size_t at_least(std::ptrdiff_t least, std::ptrdiff_t count, const char* what);

/// Gives `span`, or throws `std::invalid_argument`, naming `what`, if it is zero.
duration positive(duration span, const char* what);

/// Throws `std::logic_error` unless the upstream of a `retry` can be run again.
void check_retry(bool repeatable);

}  // namespace heddle::detail
