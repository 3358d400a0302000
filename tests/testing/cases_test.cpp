#include "scopes.hpp"

#include <heddle/dispatchers/testing.hpp>

#include <doctest/doctest.h>

#include <fstream>
#include <optional>
#include <string>

namespace testing = heddle::testing;

TEST_CASE("every program of scopes gives Kotlin's result under a hundred schedules") {
  std::ifstream file(HEDDLE_CASES_DIR "/scopes.tsv");
  int programs = 0;
  for (std::string line; std::getline(file, line); ++programs) {
    CAPTURE(line);
    const cases::sequence program = cases::parse(line);
    const std::string expected = line.substr(line.find('\t') + 1);
    std::optional<cases::scopes_run> run;
    auto on_error = [&](const heddle::unhandled_failure& failure) { run->on_error(failure); };
    CHECK_NOTHROW(testing::explore({.runs = 101, .each = {.on_error = on_error}}, [&]() -> heddle::task<> {
      const std::string result = co_await run.emplace().run(program);
      testing::check(result == expected, result);
    }));
  }
  CHECK(programs == 150);
}
