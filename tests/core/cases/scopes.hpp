#pragma once

#include "program.hpp"

#include <heddle/failure.hpp>
#include <heddle/scope.hpp>

#include <string>
#include <utility>
#include <vector>

namespace cases {

/// One run of a program of scopes, on one thread. The runtime's error handler must call `on_error`.
class scopes_run {
 public:
  /// Gives the program's result.
  heddle::task<std::string> run(const sequence& program);
  void on_error(const heddle::unhandled_failure& failure);

 private:
  struct nearest_scope {
    heddle::scope& scope;
    bool supervises;
  };

  heddle::task<> execute(const sequence& program, nearest_scope nearest);
  heddle::task<> open_scope(const sequence& body, bool supervises);
  heddle::job launch(const sequence& child, nearest_scope nearest);
  void record(std::string event);
  [[nodiscard]] long long elapsed() const;

  heddle::time_point start_;
  std::vector<std::pair<long long, std::string>> events_;
};

}  // namespace cases
