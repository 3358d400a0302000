#pragma once

#include <cstdint>
#include <string_view>

#include "fault.hpp"
#include "field_scanner.hpp"
#include "methods.hpp"

namespace heddle::http::detail {

/// A part of the parsed text. It holds offsets, because the text may move while the head is still arriving.
struct extent {
  std::uint32_t start = 0;
  std::uint32_t size = 0;

  [[nodiscard]] std::string_view in(std::string_view text) const { return {text.data() + start, size}; }
  bool operator==(const extent&) const = default;
};

/// A request's head, with what the server itself needs from its fields.
struct request_head {
  std::uint64_t content_length = 0;
  std::uint32_t size = 0;  // up to and including the empty line
  extent target;
  extent path;    // of the target; empty for an absolute target that has none
  extent query;   // without the question mark
  extent host;    // of an absolute target, or else the Host field
  extent fields;  // the field lines, each with its CR LF
  method_id method = unknown_method;
  bool http_1_1 = false;
  bool keep_alive = false;
  bool chunked = false;
  bool expects_continue = false;
  bool has_trace_fields = false;  // X-Request-Id or traceparent

  bool operator==(const request_head&) const = default;
};

/// Parses one request head as RFC 9112 has it, taking the strict side of every choice. It neither allocates nor does
/// I/O, scans each byte once, and gives the same result however the input is split.
class head_parser {
 public:
  /// `text` is everything received since the head began, so each call's text starts with the previous call's.
  progress parse(std::string_view text, head_limits limits);

  /// Valid once `parse` is complete.
  [[nodiscard]] const request_head& head() const { return head_; }
  /// Valid once `parse` has refused.
  [[nodiscard]] fault cause() const { return cause_; }

 private:
  enum class stage : std::uint8_t { empty_lines, method, target, version, fields };

  progress parse_request_line(std::string_view text);
  progress parse_version(std::string_view text);
  bool split_target(std::string_view text);
  progress parse_fields(std::string_view text, std::uint32_t max_fields);
  fault note_field(std::string_view text, std::string_view name, std::string_view value);
  fault note_host(std::string_view text, std::string_view value);
  fault note_content_length(std::string_view value);
  fault note_transfer_encoding(std::string_view value);
  [[nodiscard]] fault check_whole_head() const;
  progress refuse(fault cause);

  request_head head_;
  field_scanner fields_;
  std::uint32_t start_ = 0;  // of the part of the request line being scanned
  std::uint32_t at_ = 0;
  stage stage_ = stage::empty_lines;
  fault cause_ = fault::none;
  bool has_host_ = false;
  bool has_length_ = false;
  bool has_other_coding_ = false;
  bool has_other_expectation_ = false;
  bool asks_close_ = false;
  bool asks_keep_alive_ = false;
};

}  // namespace heddle::http::detail
