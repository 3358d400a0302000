#include <heddle/http/status.hpp>
#include <heddle/http/url_encoding.hpp>

#include <algorithm>

#include "syntax.hpp"

namespace heddle::http {
namespace {

// An entry takes thirty times the memory of its shortest spelling.
constexpr std::size_t max_entries = 10'000;

bool is_unreserved(char c) {
  const char lower = detail::to_lower(c);
  return (lower >= 'a' && lower <= 'z') || detail::is_digit(c) || c == '-' || c == '.' || c == '_' || c == '~';
}

std::string decode(std::string_view text, char plus_means) {
  std::string decoded;
  decoded.reserve(text.size());
  for (std::size_t i = 0; i < text.size(); ++i) {
    const bool escape = text[i] == '%' && i + 2 < text.size() && detail::hex_value(text[i + 1]) >= 0 &&
                        detail::hex_value(text[i + 2]) >= 0;
    if (escape) {
      decoded += static_cast<char>(detail::hex_value(text[i + 1]) * 16 + detail::hex_value(text[i + 2]));
      i += 2;
    } else {
      decoded += text[i] == '+' ? plus_means : text[i];
    }
  }
  return decoded;
}

}  // namespace

std::string url_encode(std::string_view text) {
  constexpr std::string_view digits = "0123456789ABCDEF";
  std::string encoded;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (is_unreserved(c)) {
      encoded += c;
    } else {
      encoded += {'%', digits[byte / 16], digits[byte % 16]};
    }
  }
  return encoded;
}

std::string url_decode(std::string_view text) { return decode(text, '+'); }

void detail::throw_bad_parameter(std::string_view name, std::string_view expectation) {
  throw bad_request("the parameter " + std::string(name) + " " + std::string(expectation));
}

bool detail::parse_flag(std::string_view name, std::string_view text) {
  if (list_contains("true,1,on", text)) return true;
  if (list_contains("false,0,off", text)) return false;
  throw_bad_parameter(name, "must be true or false");
}

parameters::parameters(std::string_view encoded) {
  while (!encoded.empty()) {
    std::string_view pair = detail::take_until(encoded, '&');
    if (pair.empty()) continue;
    if (entries_.size() == max_entries) throw bad_request("there are more than 10,000 parameters");
    std::string name = decode(detail::take_until(pair, '='), ' ');
    entries_.emplace_back(std::move(name), decode(pair, ' '));
  }
}

std::optional<std::string_view> parameters::find(std::string_view name) const {
  const auto found = std::find_if(begin(), end(), [&](const entry& each) { return each.first == name; });
  return found == end() ? std::nullopt : std::optional<std::string_view>(found->second);
}

std::vector<std::string_view> parameters::find_all(std::string_view name) const {
  std::vector<std::string_view> values;
  for (const entry& each : entries_) {
    if (each.first == name) values.emplace_back(each.second);
  }
  return values;
}

}  // namespace heddle::http
