#pragma once

// Flows that follow a script, and a collector that writes down what happened when.

#include <heddle/flow/flow.hpp>

#include <chrono>
#include <functional>
#include <stdexcept>
#include <string>

namespace script {

/// What the test has seen so far, as "TEXT@MILLISECONDS" with spaces between. The time is left out while it is zero.
void note(const std::string& text);

/// Runs `test` in virtual time, and gives its notes. A failure that reaches the error handler is noted as "reported:".
std::string run(const std::function<heddle::task<>()>& test);

/// Collects `items`, taking `pace` over each. Notes each item, and then "end" or "failed:MESSAGE".
heddle::task<> watch(heddle::flow<int> items, std::chrono::milliseconds pace = {});

/// `run` of `watch`.
std::string play(heddle::flow<int> items, std::chrono::milliseconds pace = {});

/// A repeatable flow that follows `steps`: a number is emitted, "+N" sleeps N ms, and "!TEXT" throws that. With a
/// `name`, it notes "NAME-stopped" if it is cancelled.
heddle::flow<int> emits(std::string steps, std::string name = {});

/// The message of what `fn` throws, or nothing.
std::string message_of(const std::function<void()>& fn);

inline bool mentions(const std::string& text, const char* part) { return text.find(part) != std::string::npos; }

}  // namespace script
