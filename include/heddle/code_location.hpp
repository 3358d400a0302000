#pragma once

#include <heddle/detail/compiler.hpp>

#include <source_location>
#include <span>
#include <string>
#include <typeinfo>

namespace heddle {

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
