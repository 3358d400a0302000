#include <heddle/sync/chance.hpp>

#include <chrono>
#include <optional>

namespace heddle {

namespace {

thread_local std::optional<std::uint64_t> seeded_state;

}  // namespace

void seed_chance(std::uint64_t seed) noexcept { seeded_state = seed; }

// SplitMix64: one word of state, and any seed is a good one.
std::uint64_t detail::random_bits() noexcept {
  if (!seeded_state) [[unlikely]] {
    const auto ticks = static_cast<std::uint64_t>(std::chrono::steady_clock::now().time_since_epoch().count());
    seeded_state = ticks ^ reinterpret_cast<std::uintptr_t>(&seeded_state);
  }
  std::uint64_t bits = *seeded_state += 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

}  // namespace heddle
