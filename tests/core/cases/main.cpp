// heddle_cases loop-order|scopes: reads one program a line, and prints one result a line. README.md has the formats.

#include "scopes.hpp"

#include <heddle/heddle.hpp>

#include <iostream>

namespace {

std::string run_scopes(const cases::sequence& program) {
  cases::scopes_run run;
  heddle::virtual_clock clock;
  return heddle::run({.on_error = [&](const auto& failure) { run.on_error(failure); }, .clock = &clock},
                     [&] { return run.run(program); });
}

}  // namespace

int main(int argc, char** argv) try {
  const std::string_view kind = argc == 2 ? argv[1] : "";
  if (kind != "loop-order" && kind != "scopes") {
    std::cerr << "usage: heddle_cases loop-order|scopes < programs\n";
    return 2;
  }
  for (std::string line; std::getline(std::cin, line);) {
    std::cout << (kind == "scopes" ? run_scopes : cases::run_loop_order)(cases::parse(line)) << '\n' << std::flush;
  }
} catch (const std::exception& error) {
  std::cerr << "heddle_cases: " << error.what() << '\n';
  return 1;
}
