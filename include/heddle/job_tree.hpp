#pragma once

#include <heddle/job.hpp>

#include <cstddef>
#include <cstdint>
#include <source_location>
#include <string>
#include <typeinfo>
#include <vector>

namespace heddle {

/// One job, as it was at a moment.
struct job_info {
  std::uintptr_t id = 0;        ///< Unique among live jobs.
  std::size_t depth = 0;        ///< How far below the root it is.
  const char* owner = "";       ///< What it is a child of: "scope", "supervisor", "owned_scope" or "when_all".
  std::uintptr_t owner_id = 0;  ///< Tells apart the scopes of one parent.
  job_state state = job_state::created;
  bool cancelling = false;
  std::string name;        ///< From its context, if it has one.
  std::string dispatcher;  ///< The dispatcher's name.
  const char* waits_for = "";
  std::source_location origin;               ///< The task that it runs, if known.
  const std::type_info* callable = nullptr;  ///< What was launched.
  std::vector<std::source_location> stack;   ///< Its awaits, innermost first. Empty while it is active.

  /// The function that it runs.
  [[nodiscard]] std::string function() const;
};

/// `root` and its descendants, each parent before its children. Callable from any thread, even while they run or their
/// thread is blocked. A job that waits for a parent's lock meanwhile is held up.
[[nodiscard]] std::vector<job_info> list_jobs(const job& root);

/// The same as an indented list, one job a line, for error messages. Past `most` jobs it only counts them.
[[nodiscard]] std::string describe_jobs(const job& root, std::size_t most = 50);

}  // namespace heddle
