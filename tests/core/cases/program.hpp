#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cases {

struct statement;
using sequence = std::vector<statement>;

/// A word, perhaps a number, and any parenthesised sequences that follow.
struct statement {
  std::string word;
  std::string argument;
  std::vector<sequence> blocks;

  [[nodiscard]] long long number() const { return std::stoll(argument); }
};

/// Reads a program, up to a tab if there is one. Throws `std::invalid_argument` if its parentheses do not match.
sequence parse(std::string_view line);

/// Runs a program of callbacks on an event loop, and gives what it logged.
std::string run_loop_order(const sequence& program);

}  // namespace cases
