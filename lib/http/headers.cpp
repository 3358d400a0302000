#include <heddle/http/headers.hpp>

#include <stdexcept>

#include "syntax.hpp"

namespace heddle::http {
namespace {

// The messages quote nothing that was refused, since they may end up in a log.
void check_field(std::string_view name, std::string_view value) {
  if (!detail::is_token(name)) {
    throw std::invalid_argument("heddle: a header's name must be made of letters, digits and !#$%&'*+-.^_`|~");
  }
  if (detail::skip_value(value, 0) != value.size()) {
    throw std::invalid_argument("heddle: the value of the header " + std::string(name) +
                                " holds a line break or another control character: pass it through url_encode");
  }
}

void append_line(std::string& lines, std::string_view name, std::string_view value) {
  lines.append(name).append(": ").append(value).append("\r\n");
}

// A new string, because the name or value being set may be a view of the old one.
std::string lines_without(const headers& fields, std::string_view unwanted, std::size_t room) {
  std::string kept;
  kept.reserve(fields.lines().size() + room);
  for (const auto [name, value] : fields) {
    if (!detail::equal_ignoring_case(name, unwanted)) append_line(kept, name, value);
  }
  return kept;
}

std::size_t line_size(std::string_view name, std::string_view value) { return name.size() + value.size() + 4; }

}  // namespace

field headers::iterator::operator*() const {
  std::string_view line = rest_.substr(0, rest_.find('\r'));
  const std::string_view name = detail::take_until(line, ':');
  return {name, detail::trim(line)};
}

headers::iterator& headers::iterator::operator++() {
  detail::take_until(rest_, '\n');
  return *this;
}

headers::headers(std::initializer_list<field> fields) {
  for (const auto [name, value] : fields) add(name, value);
}

std::optional<std::string_view> headers::get(std::string_view name) const {
  for (iterator at = begin(); !at.rest_.empty(); ++at) {
    if (at.rest_.size() <= name.size() || at.rest_[name.size()] != ':') continue;
    if (const field found = *at; detail::equal_ignoring_case(found.name, name)) return found.value;
  }
  return std::nullopt;
}

std::vector<std::string_view> headers::get_all(std::string_view name) const {
  std::vector<std::string_view> values;
  for (const field found : *this) {
    if (detail::equal_ignoring_case(found.name, name)) values.push_back(found.value);
  }
  return values;
}

void headers::add(std::string_view name, std::string_view value) {
  check_field(name, value);
  const std::size_t needed = lines().size() + line_size(name, value);
  if (constant_.empty() && needed <= owned_.capacity()) return append_line(owned_, name, value);

  // Growing in place would free the text that `name` or `value` may be a view of.
  std::string grown;
  grown.reserve(2 * needed);
  append_line(grown.append(lines()), name, value);
  owned_ = std::move(grown);
  constant_ = {};
}

void headers::set(std::string_view name, std::string_view value) {
  if (!contains(name)) return add(name, value);
  check_field(name, value);
  std::string kept = lines_without(*this, name, line_size(name, value));
  append_line(kept, name, value);
  owned_ = std::move(kept);
  constant_ = {};
}

void headers::erase(std::string_view name) {
  if (!contains(name)) return;
  owned_ = lines_without(*this, name, 0);
  constant_ = {};
}

}  // namespace heddle::http
