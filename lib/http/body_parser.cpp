#include "body_parser.hpp"

#include <algorithm>
#include <limits>

namespace heddle::http::detail {
namespace {

// Extensions are checked and dropped. The bound keeps a client from sending one without end as "progress".
constexpr std::uint32_t max_size_line = 4096;

fault check_trailer(std::string_view name, std::string_view /*value*/) {
  return frames_message(name) ? fault::trailer : fault::none;
}

}  // namespace

std::string_view body_parser::next(std::string_view& input) {
  while (!input.empty() && stage_ < stage::complete) {
    if (stage_ == stage::data) {
      const std::string_view content = input.substr(0, std::min<std::uint64_t>(remaining_, input.size()));
      input.remove_prefix(content.size());
      remaining_ -= content.size();
      if (remaining_ == 0) stage_ = chunked_ ? stage::data_cr : stage::complete;
      return content;
    }
    if (stage_ == stage::trailers) {
      scan_trailers(input);
    } else {
      stage_ = after(input.front());
      input.remove_prefix(1);
    }
  }
  return {};
}

body_parser::stage body_parser::after(char c) {
  switch (stage_) {
    case stage::size_start:
      line_size_ = 0;
      return hex_value(c) >= 0 ? after_size_digit(hex_value(c)) : refuse(fault::chunk_size);
    case stage::size:
      return hex_value(c) >= 0 ? after_size_digit(hex_value(c)) : after_element(c, fault::chunk_size);
    case stage::size_lf:
      if (c != '\n') return refuse(fault::line_ending);
      fields_ = field_scanner();
      return remaining_ > 0 ? stage::data : stage::trailers;
    case stage::data_cr:
      return c == '\r' ? stage::data_lf : refuse(fault::line_ending);
    case stage::data_lf:
      return c == '\n' ? stage::size_start : refuse(fault::line_ending);
    default:
      return ++line_size_ > max_size_line ? refuse(fault::chunk_extension) : after_extension_char(c);
  }
}

body_parser::stage body_parser::after_size_digit(int digit) {
  if (++line_size_ > max_size_line || remaining_ > std::numeric_limits<std::uint64_t>::max() / 16) {
    return refuse(fault::chunk_size);
  }
  remaining_ = remaining_ * 16 + static_cast<std::uint64_t>(digit);
  return stage::size;
}

body_parser::stage body_parser::after_extension_char(char c) {
  switch (stage_) {
    case stage::name_start:
      return is(token_char, c) ? stage::name : refuse(fault::chunk_extension);
    case stage::name:
      if (c == '=') return stage::value_start;
      return is(token_char, c) ? stage::name : after_element(c, fault::chunk_extension);
    case stage::value_start:
      if (c == '"') return stage::quoted;
      return is(token_char, c) ? stage::value : refuse(fault::chunk_extension);
    case stage::value:
      return is(token_char, c) ? stage::value : after_element(c, fault::chunk_extension);
    case stage::quoted:
      if (c == '"') return stage::after_quoted;
      if (c == '\\') return stage::escaped;
      [[fallthrough]];
    case stage::escaped:
      return is(value_char, c) ? stage::quoted : refuse(fault::chunk_extension);
    default:
      return after_element(c, fault::chunk_extension);
  }
}

// The size or an extension has ended: another extension or the end of the line may follow.
body_parser::stage body_parser::after_element(char c, fault otherwise) {
  if (c == ';') return stage::name_start;
  if (c == '\r') return stage::size_lf;
  return refuse(c == '\n' ? fault::line_ending : otherwise);
}

// Takes one line at most, so that nothing of the next request is copied.
void body_parser::scan_trailers(std::string_view& input) {
  const std::size_t line_size = std::min(input.find('\n'), input.size() - 1) + 1;
  const std::size_t taken = std::min<std::size_t>(line_size, limits_.bytes - trailers_.size());
  trailers_.append(input.substr(0, taken));
  input.remove_prefix(taken);

  const progress result = fields_.scan(trailers_, limits_.fields, check_trailer);
  if (result == progress::complete) {
    trailers_.resize(fields_.line());
    stage_ = stage::complete;
  } else if (result == progress::refused) {
    stage_ = refuse(fields_.cause());
  } else if (trailers_.size() == limits_.bytes) {
    stage_ = refuse(fault::head_size);
  }
}

body_parser::stage body_parser::refuse(fault cause) {
  cause_ = cause;
  return stage::refused;
}

}  // namespace heddle::http::detail
