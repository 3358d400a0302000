#pragma once

#include <heddle/dispatcher.hpp>
#include <heddle/environment.hpp>
#include <heddle/job_tree.hpp>

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace heddle::observe {

/// What to look at. All of it must outlive whatever looks.
struct subject {
  /// Null means the calling task's. Outside a task, that throws `std::logic_error`.
  const environment* runtime = nullptr;
  /// Dispatchers of your own whose figures should be read too. Their jobs are counted in any case.
  std::vector<const dispatcher*> dispatchers{};
};

/// One dispatcher at a moment, or the sum of several that have one name.
struct dispatcher_state {
  std::string name;
  bool is_loop = false;
  /// False if it is only known from its jobs, so that `figures` are missing: see `subject::dispatchers`.
  bool measured = false;
  dispatcher_statistics figures{};
  job_counts jobs{};
  /// Whether it is a loop that has not looked at its timers and I/O for 100 ms.
  bool blocked = false;
  /// In a snapshot, the title of the job that a blocked loop is running, if there is one.
  std::string blocked_by{};
};

/// Jobs whose state, dispatcher, wait and stack are the same, and whose parents are in one group.
struct task_group {
  /// The first few of them.
  std::vector<job_info> jobs;
  /// How many there are.
  std::size_t count = 0;
  /// Their name if it is their own and not their parent's, or else their function. Past 16 names for one stack, the
  /// rest share a group that has the function's.
  std::string title;
  /// The position of the parents' group in the snapshot. The root, which is first, gives its own.
  std::size_t parent = 0;
  /// Which of a parent's scopes they are in, counted from the outermost that has children.
  std::size_t scope = 0;
};

/// What a runtime was doing. The jobs were read one by one while they ran, so it is not of one instant.
struct snapshot {
  /// Each group before its children.
  std::vector<task_group> groups;
  /// The runtime's dispatchers, and any other that has a job.
  std::vector<dispatcher_state> dispatchers;
  /// How many jobs there were, before any filter. Runtimes and owned scopes are not counted.
  std::size_t job_count = 0;
};

/// Looks at every job, from any thread, even while loops are blocked. Jobs that launch or end meanwhile are held up.
///
/// A `filter` keeps the jobs that have that text, in any case, in their name, state, dispatcher, wait, logged values,
/// functions or files, along with their ancestors and descendants.
[[nodiscard]] snapshot take_snapshot(const subject& of = {}, std::string_view filter = {});

/// Only the dispatchers, which is quicker.
[[nodiscard]] std::vector<dispatcher_state> read_dispatchers(const subject& of = {});

/// The dispatchers, then the tree with each group's stack. Frames inside heddle are left out, but for the innermost of
/// a stack that has no others. Control characters are escaped.
[[nodiscard]] std::string to_text(const snapshot& taken);

}  // namespace heddle::observe
