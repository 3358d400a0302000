#include "response_head.hpp"

#include "../syntax.hpp"

#include <stdexcept>

namespace heddle::http::detail {

bool response_head::take(std::string_view line) {
  size_ += line.size();
  if (size_ > max_size) throw std::length_error("the response's head is over 256 KiB");
  while (line.ends_with('\n') || line.ends_with('\r')) line.remove_suffix(1);

  if (!in_head_) {
    // Anything but a status line is a trailer, which must not pass for a header.
    in_head_ = line.starts_with("HTTP/");
    if (in_head_) fields = {};
  } else if (line.empty()) {
    end_field();
    in_head_ = false;
    return true;
  } else if (is_blank(line.front())) {
    field_.append(" ").append(trim(line));
  } else {
    end_field();
    field_ = line;
  }
  return false;
}

void response_head::end_field() {
  if (field_.empty()) return;
  const std::string_view text = field_;
  const std::size_t colon = text.find(':');
  if (colon == std::string_view::npos) throw std::invalid_argument("a header has no colon");
  fields.add(trim(text.substr(0, colon)), trim(text.substr(colon + 1)));
  field_.clear();
}

}  // namespace heddle::http::detail
