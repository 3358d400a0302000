#pragma once

#include <cstddef>

namespace stress {

/// While it lives, `operator new` throws at one chosen allocation, or from that one on, on whichever thread.
/// The program that links this does without the frame pool.
class scarce_memory {
 public:
  /// `allowed` allocations succeed first.
  scarce_memory(long allowed, bool stays_scarce) noexcept;
  scarce_memory(const scarce_memory&) = delete;
  scarce_memory& operator=(const scarce_memory&) = delete;
  ~scarce_memory();

  /// Whether the latest of these made an allocation fail.
  [[nodiscard]] static bool struck() noexcept;

  /// How many blocks `operator new` has given that have not come back.
  [[nodiscard]] static long blocks_in_use() noexcept;
};

}  // namespace stress
