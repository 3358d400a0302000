#pragma once

#include <heddle/clock.hpp>
#include <heddle/flow/flow.hpp>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>

namespace survey {

inline constexpr std::size_t piece_size = 64 * 1024;
inline constexpr int read_ahead = 4;  ///< Pieces that may wait for the CPU pool.
inline constexpr int workers = 4;     ///< Pieces that may be on it.

/// Part of a file, or word that something could not be read.
struct piece {
  std::string bytes{};
  bool starts_file = false;
  bool unreadable = false;
};

struct totals {
  std::uint64_t files = 0;
  std::uint64_t lines = 0;
  std::uint64_t bytes = 0;
  std::uint64_t unreadable = 0;

  bool operator==(const totals&) const = default;
};

struct report {
  totals so_far;
  bool complete = false;
};

/// The contents of the regular files under `directory`, without following links. It blocks its thread as it reads.
heddle::flow<piece> read_tree(std::filesystem::path directory);

/// The totals of each piece. It reads `pieces` on the blocking pool, and measures them on the CPU pool.
heddle::flow<totals> measure_each(heddle::flow<piece> pieces);

/// Adds up `parts`, for `limit` at most.
heddle::task<report> sum_within(heddle::duration limit, heddle::flow<totals> parts);

}  // namespace survey
