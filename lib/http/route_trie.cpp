#include "route_trie.hpp"

#include <heddle/http/url_encoding.hpp>

#include <algorithm>
#include <cstdint>
#include <stdexcept>

#include "syntax.hpp"

namespace heddle::http::detail {
namespace {

// Removes "/segment" from the front of a path, and gives the segment.
std::string_view take_segment(std::string_view& path) {
  const auto* const end = std::find(path.begin() + 1, path.end(), '/');
  const std::string_view segment(path.begin() + 1, end);
  path.remove_prefix(segment.size() + 1);
  return segment;
}

void append_canonical(std::string& out, std::string_view decoded_segment) {
  for (const char c : decoded_segment) {
    if (c == '/' || c == '%') {
      out += c == '/' ? "%2F" : "%25";
    } else {
      out += c;
    }
  }
}

// A wildcard's text is usually joined to a folder's path. So it must have no way to leave that folder, and no second
// spelling for a file, which would get past a guard on the path. Dot segments are resolved already.
bool is_plain_relative_path(std::string_view canonical) {
  return !canonical.starts_with('/') && !canonical.contains("//") && !canonical.contains("%2F") &&
         !canonical.contains('\0');
}

[[noreturn]] void refuse_pattern(std::string_view pattern, std::string_view advice) {
  throw std::invalid_argument("heddle: the route \"" + std::string(pattern) + "\" " + std::string(advice));
}

}  // namespace

std::string_view canonical_path(std::string_view raw, std::string& storage) {
  if (raw.empty()) return "/";
  if (!raw.starts_with('/') || (!raw.contains('%') && !raw.contains("/."))) return raw;

  storage.clear();
  while (!raw.empty()) {
    const std::string segment = url_decode(take_segment(raw));
    const bool is_dots = segment == "." || segment == "..";
    if (segment == ".." && !storage.empty()) storage.resize(storage.rfind('/'));
    if (!is_dots || raw.empty()) storage += '/';
    if (!is_dots) append_canonical(storage, segment);
  }
  return storage;
}

// It need not resist an attacker, since only the program's own routes are ever inserted.
std::size_t route_trie::text_hash::operator()(std::string_view text) const {
  std::uint64_t hash = 0;
  for (std::uint64_t word = 0; text.size() >= sizeof word; text.remove_prefix(sizeof word)) {
    std::memcpy(&word, text.data(), sizeof word);
    hash = (hash ^ word) * 0x9e3779b97f4a7c15;
    hash ^= hash >> 32U;
  }
  for (const char c : text) hash = hash * 131 + static_cast<unsigned char>(c);
  return hash;
}

std::vector<std::string> route_trie::add(method_id method, std::string_view pattern, std::size_t route) {
  if (!pattern.starts_with('/')) refuse_pattern(pattern, "must start with a slash");
  std::vector<std::string> names;
  node* at = &root_;
  for (std::string_view rest = pattern; !rest.empty();) {
    const std::string_view segment = take_segment(rest);
    std::unique_ptr<node>* child = nullptr;
    if (segment.starts_with('{') && segment.ends_with('}')) {
      const bool is_wildcard = segment.ends_with("...}");
      const std::string_view name = segment.substr(1, segment.size() - (is_wildcard ? 5 : 2));
      if (is_wildcard && !rest.empty()) refuse_pattern(pattern, "has a wildcard that is not its last segment");
      if (!is_token(name) || std::find(names.begin(), names.end(), name) != names.end()) {
        refuse_pattern(pattern, "must give each parameter a name of its own, as in /users/{id}");
      }
      names.emplace_back(name);
      child = is_wildcard ? &at->wildcard : &at->parameter;
    } else if (segment.starts_with(':') || segment.starts_with('*') || segment.find_first_of("{}?") != segment.npos) {
      refuse_pattern(pattern, "is malformed: a parameter is a whole segment, as in /users/{id} or /files/{path...}");
    } else {
      std::string literal;
      append_canonical(literal, url_decode(segment));
      child = &at->literals[literal];
    }
    if (!*child) *child = std::make_unique<node>();
    at = child->get();
  }
  if (names.size() > max_parameters) refuse_pattern(pattern, "has more than 16 parameters: use a wildcard");
  if (at->route_for(method)) refuse_pattern(pattern, "already has a handler for this method");
  at->routes.emplace_back(method, route);
  if (std::string respelt; names.empty() && canonical_path(pattern, respelt).data() == pattern.data()) {
    literal_paths_.emplace(pattern, at);
  }
  return names;
}

void route_trie::find(method_id method, std::string_view canonical, match& found) const {
  if (canonical.starts_with('/')) root_.descend(method, canonical, 0, found);
}

bool route_trie::find_literal(method_id method, std::string_view raw, match& found) const {
  const auto literal = literal_paths_.find(raw);
  return literal != literal_paths_.end() && literal->second->accept(method, found);
}

std::optional<std::size_t> route_trie::node::route_for(method_id method) const {
  for (const auto& [its_method, route] : routes) {
    if (its_method == method) return route;
  }
  return std::nullopt;
}

bool route_trie::node::accept(method_id method, match& found) const {
  found.route = route_for(method);
  if (!found.route && method == head_method) found.route = route_for(get_method);
  if (!found.route) found.route = route_for(any_method);
  if (found.route) return true;
  for (const auto& each : routes) found.allowed.set(each.first);
  return false;
}

// Each node is visited at most once, and the depth is that of the longest pattern, whatever the path.
// NOLINTNEXTLINE(misc-no-recursion)
bool route_trie::node::descend(method_id method, std::string_view rest, std::size_t captured, match& found) const {
  if (rest.empty()) return accept(method, found);
  const std::string_view tail = rest.substr(1);
  const std::string_view segment = take_segment(rest);

  const auto literal = literals.find(segment);
  if (literal != literals.end() && literal->second->descend(method, rest, captured, found)) return true;
  if (captured == max_parameters) return false;
  if (parameter && !segment.empty()) {
    found.captures[captured] = {segment.data(), segment.size()};
    if (parameter->descend(method, rest, captured + 1, found)) return true;
  }
  found.captures[captured] = {tail.data(), tail.size()};
  return wildcard && is_plain_relative_path(tail) && wildcard->accept(method, found);
}

}  // namespace heddle::http::detail
