#include "unwinding.hpp"

#include <cxxabi.h>

namespace heddle::detail {

unsigned* unwinding::raise() noexcept {
  // The Itanium C++ ABI fixes this layout, but its header leaves the type incomplete.
  struct exception_globals {
    void* caught_exceptions;
    unsigned uncaught_exceptions;
  };
  unsigned* count = &reinterpret_cast<exception_globals*>(abi::__cxa_get_globals())->uncaught_exceptions;
  ++*count;
  return count;
}

}  // namespace heddle::detail
