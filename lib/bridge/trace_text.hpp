#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace heddle::detail {

/// `number` as sixteen hexadecimal digits in lower case.
inline std::array<char, 16> hex_digits(std::uint64_t number) {
  static constexpr auto pairs = [] {
    std::array<std::array<char, 2>, 256> table{};
    for (std::size_t byte = 0; byte < table.size(); ++byte) {
      table[byte] = {"0123456789abcdef"[byte / 16], "0123456789abcdef"[byte % 16]};
    }
    return table;
  }();
  std::array<char, 16> digits{};
  for (std::size_t i = 0; i < 8; ++i) std::memcpy(&digits[2 * i], pairs[number >> (56 - 8 * i) & 255U].data(), 2);
  return digits;
}

/// Whether text from a client is safe to copy into a log line or another header.
inline bool is_printable(std::string_view text) {
  return std::all_of(text.begin(), text.end(), [](char c) { return c >= ' ' && c <= '~'; });
}

}  // namespace heddle::detail
