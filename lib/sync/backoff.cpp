#include <heddle/sync/backoff.hpp>

#include <heddle/sync/chance.hpp>

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <string>

namespace heddle {

void backoff::validate() const {
  const auto require = [](bool holds, const char* rule) {
    if (!holds) throw std::invalid_argument(std::string("heddle: a backoff's ") + rule);
  };
  require(attempts >= 1, "attempts must be 1 or more");
  require(initial >= duration::zero(), "initial wait must be zero or more");
  require(factor >= 1, "factor must be 1 or more");
  require(longest >= duration::zero(), "longest wait must be zero or more");
  require(jitter >= 0 && jitter <= 1, "jitter must be from 0 to 1");
}

duration backoff::delay(std::ptrdiff_t failures) const noexcept {
  if (initial == duration::zero()) return initial;
  using span = std::chrono::duration<double, duration::period>;
  const span grown = initial * std::pow(factor, static_cast<double>(std::max<std::ptrdiff_t>(failures, 1) - 1));
  const span capped = std::min(grown, span(std::max(longest, initial)));
  const double chance = std::ldexp(static_cast<double>(detail::random_bits()), -64);
  return to_duration(capped * (1 - jitter * chance));
}

}  // namespace heddle
