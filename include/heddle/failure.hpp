#pragma once

#include <heddle/detail/compiler.hpp>

#include <exception>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace heddle {

/// A failure that no task can receive: one in a supervisor, or one that came after the failure that a scope throws.
struct unhandled_failure {
  std::exception_ptr error;
  std::string task;                   ///< The failed task's name, or its function if it has none.
  std::vector<std::string> ancestry;  ///< Likewise for its parent, and so on up to the runtime.
};

/// Takes a runtime's unhandled failures. Called on any thread, perhaps on several at once.
using error_handler = std::function<void(const unhandled_failure&)>;

/// The default handler: one error line through spdlog's default logger.
void log_failure(const unhandled_failure& failure);

/// Gives `error` to the error handler of the current task's runtime. Outside a task, logs it.
void report_failure(std::exception_ptr error) noexcept;

/// Writes a warning through spdlog's default logger.
void log_warning(std::string_view text) noexcept;

/// For a misuse that cannot be thrown and is not safe to go on from: prints `why` to standard error, and aborts.
[[noreturn]] void stop_program(std::string_view why) noexcept;

/// An exception's message, or its type if it has none.
[[nodiscard]] std::string describe(const std::exception_ptr& error);

/// Appends `text` with backslashes and control characters escaped, so that it cannot break or forge a log line.
void append_escaped(std::string& out, std::string_view text);

}  // namespace heddle
