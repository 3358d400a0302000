#pragma once

#include <cstdint>
#include <string_view>

#include "fault.hpp"
#include "syntax.hpp"

namespace heddle::http::detail {

/// Scans the field lines of a head or of a trailer section, up to the empty line that ends them.
///
/// Each call is given all of the text so far, which may have moved, and goes on where the last call stopped.
class field_scanner {
 public:
  explicit field_scanner(std::uint32_t start = 0) : line_(start), at_(start) {}

  /// Calls `on_field(name, value)` for each new field; it answers with a fault, or with `fault::none` to go on.
  template <class OnField>
  progress scan(std::string_view text, std::uint32_t max_fields, OnField on_field) {
    for (;;) {
      if (colon_ == 0) {
        at_ = static_cast<std::uint32_t>(skip(token_char, text, at_));
        if (at_ == text.size()) return progress::incomplete;
        if (at_ == line_) return scan_empty_line(text);
        if (text[at_] != ':') return refuse(fault::field_name);
        colon_ = at_++;
      }
      at_ = static_cast<std::uint32_t>(skip_value(text, at_));
      if (at_ == text.size()) return progress::incomplete;
      if (text[at_] != '\r') return refuse(text[at_] == '\n' ? fault::line_ending : fault::field_value);
      if (at_ + 1 == text.size()) return progress::incomplete;
      if (text[at_ + 1] != '\n') return refuse(fault::line_ending);
      if (++count_ > max_fields) return refuse(fault::field_count);

      const std::string_view name(text.data() + line_, colon_ - line_);
      const std::string_view value(text.data() + colon_ + 1, at_ - colon_ - 1);
      if (const fault cause = on_field(name, trim(value)); cause != fault::none) return refuse(cause);
      line_ = at_ += 2;
      colon_ = 0;
    }
  }

  /// Where the line being scanned starts: once complete, that is the empty line.
  [[nodiscard]] std::uint32_t line() const { return line_; }
  [[nodiscard]] fault cause() const { return cause_; }

 private:
  progress scan_empty_line(std::string_view text) {
    if (is_blank(text[at_])) return refuse(fault::folded_field);
    if (text[at_] != '\r') return refuse(text[at_] == '\n' ? fault::line_ending : fault::field_name);
    if (at_ + 1 == text.size()) return progress::incomplete;
    return text[at_ + 1] == '\n' ? progress::complete : refuse(fault::line_ending);
  }

  progress refuse(fault cause) {
    cause_ = cause;
    return progress::refused;
  }

  std::uint32_t line_;
  std::uint32_t at_;
  std::uint32_t colon_ = 0;  // zero while the name is being scanned
  std::uint32_t count_ = 0;
  fault cause_ = fault::none;
};

}  // namespace heddle::http::detail
