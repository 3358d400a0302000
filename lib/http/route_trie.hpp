#pragma once

#include <array>
#include <bitset>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "methods.hpp"

namespace heddle::http::detail {

/// The one spelling of a path that routes are matched against: dot segments are resolved and escapes decoded, except
/// for `%2F` and `%25`, so that a slash inside a segment stays distinct. `url_decode` finishes the job.
/// Gives `raw` itself in the usual case, and otherwise a view of `storage`.
std::string_view canonical_path(std::string_view raw, std::string& storage);

using method_set = std::bitset<method_names.size()>;

/// Finds a route's number by method and path, in a time that does not depend on how many routes there are.
class route_trie {
 public:
  static constexpr std::size_t max_parameters = 16;
  /// In place of a method: all for which the same pattern has no route of its own.
  static constexpr method_id any_method = unknown_method;

  struct match {
    std::optional<std::size_t> route;
    /// If there is no route: the methods that would have had one.
    method_set allowed;
    /// The parameters' text in the pattern's order, as parts of the path. Left uninitialised beyond those.
    struct capture {
      const char* start;
      std::size_t size;
    };
    std::array<capture, max_parameters> captures;
  };

  /// Gives the names of the pattern's parameters. Throws `std::invalid_argument` if it is malformed or taken.
  std::vector<std::string> add(method_id method, std::string_view pattern, std::size_t route);

  /// At each segment a literal is preferred to a parameter, and that to a wildcard. HEAD falls back on GET.
  void find(method_id method, std::string_view canonical, match& found) const;

  /// The usual case in one look-up: true if `raw` is, to the letter, a pattern without parameters that has a route for
  /// the method. Such a path is its own canonical form.
  bool find_literal(method_id method, std::string_view raw, match& found) const;

 private:
  struct text_hash {
    using is_transparent = void;
    // Not noexcept, so that the map keeps each key's hash instead of working it out again.
    std::size_t operator()(std::string_view text) const;
  };

  struct node {
    std::unordered_map<std::string, std::unique_ptr<node>, text_hash, std::equal_to<>> literals;
    std::unique_ptr<node> parameter;
    std::unique_ptr<node> wildcard;
    std::vector<std::pair<method_id, std::size_t>> routes;

    [[nodiscard]] std::optional<std::size_t> route_for(method_id method) const;
    bool accept(method_id method, match& found) const;
    bool descend(method_id method, std::string_view rest, std::size_t captured, match& found) const;
  };

  node root_;
  std::unordered_map<std::string, const node*, text_hash, std::equal_to<>> literal_paths_;
};

}  // namespace heddle::http::detail
