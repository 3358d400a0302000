// Counts the files, lines and bytes under a directory, in the same small amount of memory whatever its size.

#include <heddle/dispatchers/runtime.hpp>

#include "survey.hpp"

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <print>

int main(int argc, char** argv) {
  char* rest = nullptr;
  const double seconds = argc == 3 ? std::strtod(argv[2], &rest) : 60;
  if (argc < 2 || argc > 3 || !(seconds > 0) || (rest != nullptr && *rest != '\0')) {
    std::println(stderr, "usage: heddle_pipeline DIRECTORY [SECONDS]");
    return 2;
  }
  if (std::error_code error; !std::filesystem::is_directory(argv[1], error)) {
    std::println(stderr, "heddle_pipeline: {} is not a directory", argv[1]);
    return 2;
  }

  const heddle::duration limit = heddle::to_duration(std::chrono::duration<double>(seconds));
  const heddle::flow<survey::totals> parts = survey::measure_each(survey::read_tree(argv[1]));
  const survey::report found = heddle::run([&] { return survey::sum_within(limit, parts); });
  std::println("{} files, {} lines, {} bytes, {} unreadable{}", found.so_far.files, found.so_far.lines,
               found.so_far.bytes, found.so_far.unreadable, found.complete ? "" : " (stopped at the time limit)");
  return found.complete && found.so_far.unreadable == 0 ? 0 : 1;
}
