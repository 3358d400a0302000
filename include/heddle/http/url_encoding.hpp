#pragma once

#include <charconv>
#include <cmath>
#include <concepts>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace heddle::http {

/// Percent-encodes all but letters, digits and `-._~`, so that `text` is safe as a path segment, in a query or form,
/// or as a header's value.
[[nodiscard]] std::string url_encode(std::string_view text);

/// Undoes percent-encoding. As in a browser, a `%` without two hexadecimal digits after it stands for itself.
[[nodiscard]] std::string url_decode(std::string_view text);

/// A type that a parameter can be read as: a number, `bool` (true, false, 1, 0, on, off) or a string.
template <class T>
concept parameter_value =
    std::integral<T> || std::floating_point<T> || std::same_as<T, std::string> || std::same_as<T, std::string_view>;

namespace detail {

[[noreturn]] void throw_bad_parameter(std::string_view name, std::string_view expectation);
bool parse_flag(std::string_view name, std::string_view text);

template <parameter_value T>
T parse_parameter(std::string_view name, std::string_view text) {
  if constexpr (std::same_as<T, bool>) {
    return parse_flag(name, text);
  } else if constexpr (std::is_arithmetic_v<T>) {
    T value{};
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error == std::errc::result_out_of_range) throw_bad_parameter(name, "is out of range");
    if (error != std::errc() || end != text.data() + text.size() || !std::isfinite(value)) {
      throw_bad_parameter(name, std::floating_point<T>    ? "must be a number"
                                : std::signed_integral<T> ? "must be a whole number"
                                                          : "must be a whole number, zero or more");
    }
    return value;
  } else {
    return T(text);
  }
}

}  // namespace detail

/// The decoded names and values of a query or a form, in order. A name may repeat.
class parameters {
 public:
  /// A name and its value.
  using entry = std::pair<std::string, std::string>;

  /// None.
  parameters() = default;
  /// Decodes `application/x-www-form-urlencoded` text, such as `q=two+words&page=2`.
  /// Throws `bad_request` if it has more than 10,000 entries.
  explicit parameters(std::string_view encoded);

  /// The first value with this name.
  [[nodiscard]] std::optional<std::string_view> find(std::string_view name) const;
  /// All values with this name.
  [[nodiscard]] std::vector<std::string_view> find_all(std::string_view name) const;

  /// The first value with this name, as a `T`. Throws `bad_request`, naming it, if it is missing or is not a `T`.
  template <parameter_value T = std::string_view>
  [[nodiscard]] T get(std::string_view name) const {
    const auto text = find(name);
    if (!text) detail::throw_bad_parameter(name, "is required");
    return detail::parse_parameter<T>(name, *text);
  }

  /// As `get(name)`, but gives `fallback` if it is missing.
  template <parameter_value T>
  [[nodiscard]] T get(std::string_view name, T fallback) const {
    const auto text = find(name);
    return text ? detail::parse_parameter<T>(name, *text) : std::move(fallback);
  }

  /// The first value with this name, or `fallback` if it is missing.
  [[nodiscard]] std::string_view get(std::string_view name, const char* fallback) const {
    return find(name).value_or(fallback);
  }

  /// The first entry.
  [[nodiscard]] auto begin() const { return entries_.begin(); }
  /// Past the last entry.
  [[nodiscard]] auto end() const { return entries_.end(); }
  /// How many entries there are.
  [[nodiscard]] std::size_t size() const { return entries_.size(); }

 private:
  std::vector<entry> entries_;
};

}  // namespace heddle::http
