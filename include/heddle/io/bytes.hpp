#pragma once

#include <concepts>
#include <cstddef>
#include <iterator>
#include <span>
#include <string_view>
#include <type_traits>

namespace heddle::io {

/// A string, array, vector or span of `char`, `std::byte` or another type of one byte.
template <class R>
concept byte_range = requires(R& range) {
  std::size(range);
  requires sizeof(*std::data(range)) == 1;
};

// NOLINTBEGIN(google-explicit-constructor): these exist so that any range of bytes can be passed as it is.

/// Bytes to write, which are borrowed. A string literal stands for its text, without the final zero.
class bytes : public std::string_view {
 public:
  bytes() = default;
  bytes(const void* first, std::size_t count) noexcept : std::string_view(static_cast<const char*>(first), count) {}
  template <byte_range R>
  bytes(R&& range) noexcept : bytes(std::data(range), std::size(range)) {
    if constexpr (std::same_as<std::remove_extent_t<std::remove_reference_t<R>>, const char>) {
      if (back() == '\0') remove_suffix(1);
    }
  }
  template <class Text>
    requires std::is_pointer_v<Text> && std::convertible_to<Text, const char*>
  bytes(const Text& text) noexcept : std::string_view(text) {}
};

/// Room to read into, which is borrowed.
class buffer : public std::span<char> {
 public:
  buffer() = default;
  buffer(void* first, std::size_t count) noexcept : std::span<char>(static_cast<char*>(first), count) {}
  template <byte_range R>
    requires std::convertible_to<decltype(std::data(std::declval<R&>())), void*>
  buffer(R&& range) noexcept : buffer(std::data(range), std::size(range)) {}
};

// NOLINTEND(google-explicit-constructor)

}  // namespace heddle::io
