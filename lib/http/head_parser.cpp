#include "head_parser.hpp"

#include <algorithm>

namespace heddle::http::detail {
namespace {

extent extent_of(std::string_view part, std::string_view text) {
  return {static_cast<std::uint32_t>(part.data() - text.data()), static_cast<std::uint32_t>(part.size())};
}

// host [ ":" port ], where host may be a bracketed IPv6 address. User information is not allowed.
bool is_authority(std::string_view text) {
  std::size_t at = 0;
  if (text.starts_with('[')) {
    at = text.find_first_not_of("0123456789abcdefABCDEF:.", 1);
    if (at == 1 || at == std::string_view::npos || text[at++] != ']') return false;
  } else {
    at = skip(host_char, text);
  }
  return at == text.size() || (at > 0 && text[at] == ':' && std::all_of(text.begin() + at + 1, text.end(), is_digit));
}

bool remove_scheme(std::string_view& target) {
  for (const std::string_view scheme : {"http://", "https://"}) {
    if (equal_ignoring_case(target.substr(0, scheme.size()), scheme)) {
      target.remove_prefix(scheme.size());
      return true;
    }
  }
  return false;
}

// The grammar allows a tab after any value, but parsers in use disagree about a length or a coding that has one.
bool is_followed_by_tab(std::string_view value, std::string_view text) {
  return text[text.find_first_not_of(' ', static_cast<std::size_t>(value.data() - text.data()) + value.size())] == '\t';
}

}  // namespace

progress head_parser::parse(std::string_view text, head_limits limits) {
  // Nothing past the limit is looked at, so that the verdict cannot depend on how much has arrived.
  text = text.substr(0, limits.bytes);
  progress result = stage_ == stage::fields ? progress::complete : parse_request_line(text);
  if (result == progress::complete) result = parse_fields(text, limits.fields);
  return result == progress::incomplete && text.size() == limits.bytes ? refuse(fault::head_size) : result;
}

progress head_parser::parse_request_line(std::string_view text) {
  if (stage_ == stage::empty_lines) {
    while (at_ + 1 < text.size() && text[at_] == '\r' && text[at_ + 1] == '\n') at_ += 2;
    if (at_ == text.size() || (at_ + 1 == text.size() && text[at_] == '\r')) return progress::incomplete;
    start_ = at_;
    stage_ = stage::method;
  }
  if (stage_ == stage::method) {
    at_ = static_cast<std::uint32_t>(skip(token_char, text, at_));
    if (at_ == text.size()) return progress::incomplete;
    if (at_ == start_ || text[at_] != ' ') return refuse(fault::request_line);
    head_.method = find_method(text.substr(start_, at_ - start_));
    start_ = ++at_;
    stage_ = stage::target;
  }
  if (stage_ == stage::target) {
    at_ = static_cast<std::uint32_t>(skip(target_char, text, at_));
    if (at_ == text.size()) return progress::incomplete;
    if (at_ == start_ || text[at_] == '\r' || text[at_] == '\n') return refuse(fault::request_line);
    if (text[at_] != ' ') return refuse(fault::target);
    head_.target = {start_, at_ - start_};
    start_ = ++at_;
    stage_ = stage::version;
  }
  return parse_version(text);
}

progress head_parser::parse_version(std::string_view text) {
  constexpr std::string_view usual = "HTTP/1.1\r\n";
  const std::string_view version = text.substr(start_, usual.size());
  head_.http_1_1 = version == usual;
  if (!head_.http_1_1) {
    for (std::size_t i = 0; i < version.size(); ++i) {
      if (is_digit(usual[i]) ? is_digit(version[i]) : version[i] == usual[i]) continue;
      return refuse(version[i] == '\n' || usual[i] == '\n' ? fault::line_ending : fault::request_line);
    }
    if (version.size() < usual.size()) return progress::incomplete;
    if (version != "HTTP/1.0\r\n") return refuse(fault::version);
  }
  // Only now, so that what is not HTTP at all gets a 400 and not a 501.
  if (head_.method == unknown_method) return refuse(fault::method);
  if (!split_target(text)) return refuse(fault::target);

  head_.fields.start = start_ + static_cast<std::uint32_t>(usual.size());
  fields_ = field_scanner(head_.fields.start);
  stage_ = stage::fields;
  return progress::complete;
}

bool head_parser::split_target(std::string_view text) {
  std::string_view rest = head_.target.in(text);
  if (!rest.starts_with('/') && (rest != "*" || head_.method != options_method)) {
    if (!remove_scheme(rest)) return false;
    const std::string_view authority = rest.substr(0, rest.find_first_of("/?"));
    if (authority.empty() || !is_authority(authority)) return false;
    head_.host = extent_of(authority, text);
    rest.remove_prefix(authority.size());
  }
  head_.path = extent_of(take_until(rest, '?'), text);
  head_.query = extent_of(rest, text);
  return true;
}

progress head_parser::parse_fields(std::string_view text, std::uint32_t max_fields) {
  const progress result = fields_.scan(
      text, max_fields, [&](std::string_view name, std::string_view value) { return note_field(text, name, value); });
  if (result == progress::incomplete) return result;
  if (const fault cause = result == progress::refused ? fields_.cause() : check_whole_head(); cause != fault::none) {
    return refuse(cause);
  }
  head_.fields.size = fields_.line() - head_.fields.start;
  head_.size = fields_.line() + 2;
  head_.keep_alive = !asks_close_ && (head_.http_1_1 || asks_keep_alive_);
  return progress::complete;
}

fault head_parser::note_field(std::string_view text, std::string_view name, std::string_view value) {
  if (is_named(name, "host")) return note_host(text, value);
  if (is_named(name, "content-length")) {
    return is_followed_by_tab(value, text) ? fault::content_length : note_content_length(value);
  }
  if (is_named(name, "transfer-encoding")) {
    return is_followed_by_tab(value, text) ? fault::ambiguous_length : note_transfer_encoding(value);
  }
  if (is_named(name, "connection")) {
    asks_close_ |= list_contains(value, "close");
    asks_keep_alive_ |= list_contains(value, "keep-alive");
  } else if (is_named(name, "expect")) {
    // An HTTP/1.0 client could not understand an interim response, so its expectation is ignored.
    if (head_.http_1_1)
      (equal_ignoring_case(value, "100-continue") ? head_.expects_continue : has_other_expectation_) = true;
  } else if (is_named(name, "x-request-id") || is_named(name, "traceparent")) {
    head_.has_trace_fields = true;
  }
  return fault::none;
}

fault head_parser::note_host(std::string_view text, std::string_view value) {
  if (has_host_ || !is_authority(value)) return fault::host;
  has_host_ = true;
  if (head_.host.size == 0) head_.host = extent_of(value, text);
  return fault::none;
}

fault head_parser::note_content_length(std::string_view value) {
  const std::optional<std::uint64_t> length = parse_length(value);
  if (has_length_ || !length) return fault::content_length;
  head_.content_length = *length;
  has_length_ = true;
  return fault::none;
}

fault head_parser::note_transfer_encoding(std::string_view value) {
  if (value.ends_with(',')) return fault::ambiguous_length;
  do {
    const std::string_view coding = trim(take_until(value, ','));
    if (head_.chunked || coding.empty()) return fault::ambiguous_length;
    (equal_ignoring_case(coding, "chunked") ? head_.chunked : has_other_coding_) = true;
  } while (!value.empty());
  return fault::none;
}

fault head_parser::check_whole_head() const {
  if (head_.chunked ? has_length_ || !head_.http_1_1 : has_other_coding_) return fault::ambiguous_length;
  if (head_.http_1_1 && !has_host_) return fault::host;
  if (has_other_coding_) return fault::transfer_coding;
  return has_other_expectation_ ? fault::expectation : fault::none;
}

progress head_parser::refuse(fault cause) {
  cause_ = cause;
  return progress::refused;
}

}  // namespace heddle::http::detail
