#pragma once

// The character classes and small productions of RFC 9110 that the parsers and `headers` share.

#include <array>
#include <bit>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string_view>

namespace heddle::http::detail {

enum char_class : std::uint8_t {
  token_char = 1,   // a method, a field name or a chunk extension
  value_char = 2,   // a field value
  target_char = 4,  // a request target
  host_char = 8,    // a registered name or an IPv4 address
};

inline constexpr auto char_classes = [] {
  std::array<std::uint8_t, 256> table{};
  const auto mark = [&](std::string_view characters, int classes) {
    for (const char c : characters) table[static_cast<unsigned char>(c)] |= classes;
  };
  for (std::size_t c = ' '; c < table.size(); ++c) {
    if (c != 0x7f) table[c] |= value_char;
    if (c > ' ' && c < 0x7f && c != '#') table[c] |= target_char;
  }
  mark("\t", value_char);
  mark("0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ!$%&'*+-._~", token_char | host_char);
  mark("#^`|", token_char);
  mark("(),;=", host_char);
  return table;
}();

constexpr bool is(char_class wanted, char c) { return (char_classes[static_cast<unsigned char>(c)] & wanted) != 0; }
constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_blank(char c) { return c == ' ' || c == '\t'; }
constexpr char to_lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c + ('a' - 'A')) : c; }

/// The value of a hexadecimal digit, or -1.
constexpr int hex_value(char c) {
  if (is_digit(c)) return c - '0';
  const char lower = to_lower(c);
  return lower >= 'a' && lower <= 'f' ? lower - 'a' + 10 : -1;
}

/// The position of the first character at or after `at` that is not of the class, or the size of `text`.
constexpr std::size_t skip(char_class wanted, std::string_view text, std::size_t at = 0) {
  for (; at + 4 <= text.size(); at += 4) {
    if (!is(wanted, text[at])) return at;
    if (!is(wanted, text[at + 1])) return at + 1;
    if (!is(wanted, text[at + 2])) return at + 2;
    if (!is(wanted, text[at + 3])) return at + 3;
  }
  while (at < text.size() && is(wanted, text[at])) ++at;
  return at;
}

/// As `skip(value_char, ...)`, eight bytes at a time: values make up most of a real head.
inline std::size_t skip_value(std::string_view text, std::size_t at) {
  constexpr std::uint64_t ones = 0x0101010101010101;
  for (std::uint64_t word = 0; at + sizeof word <= text.size(); at += sizeof word) {
    std::memcpy(&word, text.data() + at, sizeof word);
    const std::uint64_t below_space = (word - ones * ' ') & ~word;
    const std::uint64_t is_delete = ((word ^ ones * 0x7f) - ones) & ~word;
    if (const std::uint64_t marks = (below_space | is_delete) & ones * 0x80; marks != 0) {
      // A borrow can only mark a byte above a true mark, so the lowest is exact. It may be a tab, which is allowed.
      if constexpr (std::endian::native == std::endian::little)
        at += static_cast<unsigned>(std::countr_zero(marks)) / 8;
      break;
    }
  }
  while (at < text.size() && is(value_char, text[at])) ++at;
  return at;
}

constexpr bool is_token(std::string_view text) { return !text.empty() && skip(token_char, text) == text.size(); }

constexpr bool equal_ignoring_case(std::string_view a, std::string_view b) {
  if (a.size() != b.size()) return false;
  for (std::size_t i = 0; i < a.size(); ++i) {
    if (to_lower(a[i]) != to_lower(b[i])) return false;
  }
  return true;
}

/// As `equal_ignoring_case`, for a token and a constant of lower-case letters and hyphens. It compiles to a few
/// compares.
template <std::size_t Size>
constexpr bool is_named(std::string_view token, const char (&name)[Size]) {  // NOLINT(*-avoid-c-arrays)
  if (token.size() != Size - 1) return false;
  int difference = 0;
  for (std::size_t i = 0; i < Size - 1; ++i) difference |= (token[i] | 0x20) ^ name[i];
  return difference == 0;
}

/// Whether a field of this name says where a message, or the connection, ends.
constexpr bool frames_message(std::string_view name) {
  return is_named(name, "content-length") || is_named(name, "transfer-encoding") || is_named(name, "connection");
}

/// The value of a `Content-Length`, which is decimal digits and nothing else.
inline std::optional<std::uint64_t> parse_length(std::string_view value) {
  const char* const last = value.data() + value.size();
  std::uint64_t length = 0;
  const auto [end, error] = std::from_chars(value.data(), last, length);
  return error == std::errc() && end == last ? std::optional(length) : std::nullopt;
}

constexpr std::string_view trim(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

/// Removes from `text` what precedes the first `separator`, and the separator, and gives the former.
constexpr std::string_view take_until(std::string_view& text, char separator) {
  const std::size_t at = text.find(separator);
  const std::string_view taken = text.substr(0, at);
  text.remove_prefix(at == std::string_view::npos ? text.size() : at + 1);
  return taken;
}

/// Whether a comma-separated list has `member`, in any case.
constexpr bool list_contains(std::string_view list, std::string_view member) {
  while (!list.empty()) {
    if (equal_ignoring_case(trim(take_until(list, ',')), member)) return true;
  }
  return false;
}

}  // namespace heddle::http::detail
