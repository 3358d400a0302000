#include <heddle/sync/chance.hpp>

#include <chrono>
#include <optional>

namespace heddle {

namespace {

thread_local std::optional<std::uint64_t> state;

}  // namespace

void seed_chance(std::uint64_t seed) noexcept { state = seed; }

// SplitMix64: one word of state, and any seed is a good one.
std::uint64_t detail::random_bits() noexcept {
  if (!state) [[unlikely]] {
    const auto ticks = static_cast<std::uint64_t>(std::chrono::steady_clock::now().time_since_epoch().count());
    state = ticks ^ reinterpret_cast<std::uintptr_t>(&state);
  }
  std::uint64_t bits = *state += 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

}  // namespace heddle
