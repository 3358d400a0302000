#pragma once

#include <heddle/dispatcher.hpp>
#include <heddle/dispatchers/threads.hpp>

#include <string>

namespace heddle::detail {

/// Runs `body` on a new thread called `name`, which `starter` makes unless it is empty. Throws if none can be made.
[[nodiscard]] std::thread start_thread(const thread_starter& starter, std::string name, std::function<void()> body);

/// Joins `thread`, if there is one. It belongs to `owner`, which it therefore must not be the one to stop.
void join_thread(std::thread& thread, const dispatcher& owner) noexcept;

/// Throws the `closed_error` of a dispatcher that has shut down.
[[noreturn]] void refuse_work(const dispatcher& closed);

}  // namespace heddle::detail
