#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "fault.hpp"
#include "field_scanner.hpp"
#include "head_parser.hpp"

namespace heddle::http::detail {

/// Takes the framing off a request's body: counts a known length, or decodes chunks and gathers the trailers.
/// It does no I/O, needs no input to be kept, and gives the same result however the input is split.
class body_parser {
 public:
  /// Begins the body that `head` announces. `limits` bound the trailer section.
  void start(const request_head& head, head_limits limits) {
    remaining_ = head.content_length;
    chunked_ = head.chunked;
    stage_ = chunked_ ? stage::size_start : remaining_ > 0 ? stage::data : stage::complete;
    limits_ = limits;
    trailers_.clear();
  }

  /// Consumes from `input` up to the end of the next run of content, and gives that run, a part of `input`.
  /// An empty result means that the input is used up, or that the body is complete or refused.
  std::string_view next(std::string_view& input);

  [[nodiscard]] progress state() const {
    return stage_ < stage::complete ? progress::incomplete
                                    : (stage_ == stage::complete ? progress::complete : progress::refused);
  }
  [[nodiscard]] fault cause() const { return cause_; }

  /// How much more content the client has announced so far.
  [[nodiscard]] std::uint64_t announced() const { return stage_ == stage::data ? remaining_ : 0; }

  /// The trailer lines, each with its CR LF. Valid once complete.
  [[nodiscard]] std::string_view trailers() const { return trailers_; }

 private:
  enum class stage : std::uint8_t {
    size_start,
    size,
    name_start,  // of a chunk extension, as are the next six
    name,
    value_start,
    value,
    quoted,
    escaped,
    after_quoted,
    size_lf,
    data,
    data_cr,
    data_lf,
    trailers,
    complete,
    refused,
  };

  stage after(char c);
  stage after_size_digit(int digit);
  stage after_extension_char(char c);
  stage after_element(char c, fault otherwise);
  void scan_trailers(std::string_view& input);
  stage refuse(fault cause);

  std::uint64_t remaining_ = 0;
  std::string trailers_;
  field_scanner fields_;
  head_limits limits_{};
  std::uint32_t line_size_ = 0;
  stage stage_ = stage::complete;
  fault cause_ = fault::none;
  bool chunked_ = false;
};

}  // namespace heddle::http::detail
