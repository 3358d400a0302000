#pragma once

#include <heddle/http/headers.hpp>

#include <cstddef>
#include <string>
#include <string_view>

namespace heddle::http::detail {

/// Gathers a response's head from the lines that libcurl reports, which include those of interim responses.
class response_head {
 public:
  /// The most that all heads and trailers of one request may come to.
  static constexpr std::size_t max_size = std::size_t{256} << 10U;

  /// Takes a line with its ending. Gives true if that was the end of a head.
  /// Throws `std::length_error` past `max_size`, and `std::invalid_argument` for a line that is no field.
  bool take(std::string_view line);

  headers fields;

 private:
  void end_field();

  std::string field_;  // Held back, as the next line may continue it.
  std::size_t size_ = 0;
  bool in_head_ = false;
};

}  // namespace heddle::http::detail
