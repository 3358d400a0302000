#pragma once

#include <heddle/detail/job_core.hpp>

#include <source_location>
#include <vector>

// For a thread that holds the lock of a job that another thread is running.
namespace heddle::detail {

/// The job's stack, innermost first, if it holds still while it is read. Otherwise nothing.
std::vector<std::source_location> active_stack(job_core& job);

/// The loop whose thread is in the job's own code, and not in a step nested in it. Otherwise null.
const dispatcher* loop_held_by(job_core& job) noexcept;

}  // namespace heddle::detail
