#include "program.hpp"

#include <sstream>
#include <stdexcept>

namespace cases {

namespace {

sequence parse_sequence(std::istream& words, bool nested) {
  sequence statements;
  for (std::string word; words >> word;) {
    const bool is_number = word.find_first_not_of("-0123456789") == std::string::npos;
    if (word == ")") {
      if (nested) return statements;
      throw std::invalid_argument("a ) closes nothing");
    }
    if (word != "(" && !is_number) {
      statements.push_back({word, {}, {}});
    } else if (statements.empty()) {
      throw std::invalid_argument(word + " follows no statement");
    } else if (is_number) {
      statements.back().argument = word;
    } else {
      statements.back().blocks.push_back(parse_sequence(words, true));
    }
  }
  if (nested) throw std::invalid_argument("a ( is not closed");
  return statements;
}

}  // namespace

sequence parse(std::string_view line) {
  std::istringstream words{std::string(line.substr(0, line.find('\t')))};
  return parse_sequence(words, false);
}

}  // namespace cases
