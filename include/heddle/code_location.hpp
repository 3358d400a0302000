#pragma once

#include <heddle/detail/frame.hpp>

#include <coroutine>
#include <source_location>
#include <span>
#include <string>
#include <typeinfo>

namespace heddle {

/// Awaiting it makes stacks and stall warnings show the task as being at `place`, until its next `co_await`. It is for
/// a task that calls a plain function on someone's behalf. It never waits, and is no point of cancellation.
class show_as {
 public:
  explicit show_as(std::source_location place) noexcept : place_(place) {}

  /// The core's side.
  std::suspend_never await_in(detail::frame& awaiting) const noexcept {
    awaiting.at = place_;
    return {};
  }

 private:
  std::source_location place_;
};

/// Whether `place` is in heddle's own code, which a reader of a stack usually wants to skip.
[[nodiscard]] bool inside_heddle(std::source_location place) noexcept;

/// The function of `place` without its return type, parameters and template arguments, such as "shop::quote" or
/// "main::lambda".
[[nodiscard]] std::string short_function_name(std::source_location place);

/// Such as "shop::quote at src/quote.cpp:12". In heddle's own code, it adds what the template was given.
[[nodiscard]] std::string describe(std::source_location place);

/// The innermost of `stack` outside heddle, or else its innermost. At line zero if there is none.
[[nodiscard]] std::source_location innermost_own(std::span<const std::source_location> stack) noexcept;

/// A short name for a job that has none: the task that it runs or, if that is heddle's, the first that is not.
/// `stack` is innermost first, and may be empty.
[[nodiscard]] std::string job_title(std::source_location origin, const std::type_info& callable,
                                    std::span<const std::source_location> stack);

}  // namespace heddle
