#pragma once

#include <cstdint>
#include <string_view>

namespace heddle::http::detail {

/// Why a parser refused its input. After any of these the connection is closed, since framing is lost.
enum class fault : std::uint8_t {
  none,
  request_line,
  target,
  method,
  version,
  line_ending,
  field_name,
  field_value,
  folded_field,
  head_size,
  field_count,
  host,
  content_length,
  ambiguous_length,
  transfer_coding,
  expectation,
  chunk_size,
  chunk_extension,
  trailer,
};

struct refusal {
  int status;
  std::string_view explanation;
};

/// What the client is told.
refusal refusal_for(fault cause);

/// How far a parser has got.
enum class progress : std::uint8_t { incomplete, complete, refused };

struct head_limits {
  std::uint32_t bytes;
  std::uint32_t fields;
};

}  // namespace heddle::http::detail
