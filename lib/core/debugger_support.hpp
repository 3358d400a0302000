#pragma once

#include <heddle/detail/job_core.hpp>

namespace heddle::detail {

/// Lets a debugger find the tree under `root`, a runtime's, until `hide_from_debugger`.
void show_to_debugger(job_core& root);
void hide_from_debugger(job_core& root) noexcept;

}  // namespace heddle::detail
