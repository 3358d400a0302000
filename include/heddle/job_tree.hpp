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
  /// Its awaits, innermost first. In an active job, the first is the latest await that it passed or else the start of
  /// its function, and the stack is empty if it would not hold still.
  std::vector<std::source_location> stack;
  std::vector<logged_value> values;  ///< From its context.
  /// The event loop whose thread is running this very job, if any. Only compare it: the loop may have gone.
  const heddle::dispatcher* holds_loop = nullptr;

  /// Its name, or else a short name for its function.
  [[nodiscard]] std::string title() const;

  /// Whether it only stands for a runtime or an `owned_scope`, and has no code of its own.
  [[nodiscard]] bool is_holder() const noexcept;

  /// The function that it runs.
  [[nodiscard]] std::string function() const;
};

/// `root` and its descendants, each parent before its children. Callable from any thread, even while they run or their
/// thread is blocked. A job that waits for a parent's lock meanwhile is held up.
[[nodiscard]] std::vector<job_info> list_jobs(const job& root);

/// Only those that are active, which is much quicker in a large tree.
[[nodiscard]] std::vector<job_info> list_active_jobs(const job& root);

/// How many jobs one dispatcher has in each state.
struct job_counts {
  std::string dispatcher;  ///< Dispatchers of one name are counted together.
  std::size_t created = 0;
  std::size_t active = 0;
  std::size_t suspended = 0;
  std::size_t resuming = 0;

  /// Counts one more, unless it has ended.
  void add(job_state state) noexcept;

  /// How many are in the dispatcher's queues.
  [[nodiscard]] std::size_t queued() const noexcept { return created + resuming; }
};

/// Counts the live jobs that `list_jobs` would give, holders left out. It walks the tree: no step pays for counters.
[[nodiscard]] std::vector<job_counts> count_jobs(const job& root);

/// `list_jobs` as an indented list, one job a line, for error messages. Past `most` jobs it only counts them.
[[nodiscard]] std::string describe_jobs(const job& root, std::size_t most = 50);

}  // namespace heddle
