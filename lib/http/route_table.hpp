#pragma once

#include <heddle/http/router.hpp>

#include <string>
#include <vector>

#include "route_trie.hpp"

namespace heddle::http::detail {

using observer = std::function<void(const request&, const summary&)>;

struct route {
  method_id method;
  std::string pattern;
  handler answer;
  route_options options;
  std::vector<observer> observers{};  // of the routers that it was mounted from
  std::vector<std::string> parameter_names{};
  std::string_view task_name{};
};

/// What a router holds. It does not change once a server has it, so all loops read it without a lock.
class route_table {
 public:
  static const route_table& of(const router& routes) { return *routes.table_; }

  void add(route added);

  route_trie trie;
  std::vector<route> routes;
  std::vector<middleware> wrappers;
  std::vector<observer> observers;
  method_set methods;  // of all routes
};

/// The answer when no route matches, given the methods for which one would have.
response answer_without_route(method_id method, method_set allowed);

}  // namespace heddle::http::detail
