#pragma once

#include <cstdint>

namespace heddle {

/// Makes the calling thread's random choices repeatable: which ready clause `select` takes, and the jitter of a
/// `backoff`. `heddle::testing` does this for each run, so that a seed replays them.
void seed_chance(std::uint64_t seed) noexcept;

namespace detail {

/// The calling thread's next 64 random bits. They are not fit for secrets.
[[nodiscard]] std::uint64_t random_bits() noexcept;

}  // namespace detail
}  // namespace heddle
