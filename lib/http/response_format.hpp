#pragma once

// Turns responses into bytes. There is no I/O here.

#include <heddle/http/headers.hpp>

#include <cstdint>
#include <optional>
#include <string_view>

#include "byte_buffer.hpp"

namespace heddle::http::detail {

/// What the server decided about a response, which its head must tell the client.
struct framing {
  std::optional<std::uint64_t> length;
  bool chunked = false;
  bool close = false;
  bool http_1_1 = true;
  bool first_byte_sent = false;  // the "H" went ahead, to learn whether the client was still there
};

/// Appends a status line and fields. Those of `fields` that frame a message give way to `frame`.
void append_head(byte_buffer& out, int status, const headers& fields, const framing& frame);

/// `content` must not be empty: that would end the body.
void append_chunk(byte_buffer& out, std::string_view content);
void append_last_chunk(byte_buffer& out, const headers& trailers);

}  // namespace heddle::http::detail
