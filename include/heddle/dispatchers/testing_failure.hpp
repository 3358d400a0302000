#pragma once

#include <cstdint>
#include <exception>
#include <source_location>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace heddle::testing {

/// A test has failed. The message says why, and how to replay the run.
class failure : public std::runtime_error {
 public:
  explicit failure(const std::string& message, std::exception_ptr error = nullptr)
      : std::runtime_error(message), cause(std::move(error)) {}

  std::exception_ptr cause;   ///< What the test or one of its tasks threw, if anything.
  std::uint64_t seed = 0;     ///< Set by `explore` and `inject_cancellation`.
  std::size_t cancel_at = 0;  ///< Set by `inject_cancellation`. Zero if nothing was to be cancelled.
};

/// Jobs can never end: nothing can run, or they run without end. The message has their tree, and what each waits for.
class deadlock : public failure {
 public:
  using failure::failure;
};

/// Throws `failure` unless `holds`. Unlike a check that only records, this ends an exploration at the run that failed.
void check(bool holds, std::string_view claim = "a check",
           std::source_location where = std::source_location::current());

}  // namespace heddle::testing
