#pragma once

#include <charconv>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

/// Reads a port, or another small setting. Throws `std::invalid_argument` for anything but 0 to 65535.
inline std::uint16_t small_number(std::string_view text) {
  std::uint16_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) {
    throw std::invalid_argument(std::string(text) + " is not from 0 to 65535");
  }
  return value;
}
