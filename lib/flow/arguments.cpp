#include <heddle/flow/detail/arguments.hpp>

#include <stdexcept>
#include <string>

namespace heddle::detail {

std::size_t at_least(std::ptrdiff_t least, std::ptrdiff_t count, const char* what) {
  if (count >= least) return static_cast<std::size_t>(count);
  throw std::invalid_argument(std::string("heddle: ") + what + " is " + std::to_string(count) + ": make it " +
                              std::to_string(least) + " or more");
}

duration positive(duration span, const char* what) {
  if (span > duration::zero()) return span;
  throw std::invalid_argument(std::string("heddle: ") + what + " is zero or less: make it a positive duration");
}

void check_retry(bool repeatable) {
  if (repeatable) return;
  throw std::logic_error(
      "heddle: retry must run its upstream again, but this one runs only once: write make_flow(f, args...) in place of "
      "f(args...)");
}

}  // namespace heddle::detail
