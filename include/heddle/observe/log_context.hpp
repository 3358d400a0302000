#pragma once

#include <heddle/context.hpp>

#include <memory>
#include <string>

namespace spdlog {
class logger;
}

namespace heddle::observe {

/// The current task's name, request id, trace id and `logged` values, as in
/// `task="GET /cart" request_id=7f3a trace_id=4bf9... user=ada`. Empty outside a task, or if there are none.
/// It is always one line, and no value can pass for another key.
[[nodiscard]] std::string log_context();

/// A logger with the name, sinks and levels of `plain`, that puts `[log_context()] ` in front of each message.
/// The context is read inside the log call, so `plain` may be asynchronous; if it is, give it all its sinks first.
/// Control characters in what a task logs are escaped, so that text from a request cannot start a line of its own.
[[nodiscard]] std::shared_ptr<spdlog::logger> with_log_context(const std::shared_ptr<spdlog::logger>& plain);

/// Replaces spdlog's default logger by `with_log_context` of it. Calling it again changes nothing.
/// Like `spdlog::set_default_logger`, it must not be called while another thread logs.
void add_log_context();

}  // namespace heddle::observe
