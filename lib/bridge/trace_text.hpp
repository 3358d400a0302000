#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

namespace heddle::detail {

/// Writes the lowest `digits` hexadecimal digits of `number`, in lower case.
inline void put_hex(char* at, std::uint64_t number, int digits) {
  for (int i = digits - 1; i >= 0; --i, number >>= 4U) at[i] = "0123456789abcdef"[number & 15U];
}

/// Whether text from a client is safe to copy into a log line or another header.
inline bool is_printable(std::string_view text) {
  return std::all_of(text.begin(), text.end(), [](char c) { return c >= ' ' && c <= '~'; });
}

}  // namespace heddle::detail
