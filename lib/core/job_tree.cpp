#include <heddle/job_tree.hpp>

#include <heddle/detail/fork.hpp>

#include "inspection.hpp"
#include "job_extras.hpp"
#include "job_stack.hpp"
#include "platform.hpp"
#include "thread.hpp"

#include <algorithm>

namespace heddle {

using namespace detail;

// It starts above zero, and stays there, unless threads can be fenced.
constinit std::atomic<unsigned> detail::inspectors{1};

void detail::allow_unlocked_steps() noexcept {
  [[maybe_unused]] static const bool allowed = can_fence_all_threads() && inspectors-- != 0;
}

namespace {

const char* kind_of(nursery& parent) noexcept {
  if (parent.state().kind == block_kind::fork) return "when_all";
  const scope_kind kind = static_cast<scope_core&>(parent).kind;
  if (kind == scope_kind::owned) return "owned_scope";
  return kind == scope_kind::supervisor ? "supervisor" : "scope";
}

std::vector<std::source_location> stack_of(job_core& job) {
  std::vector<std::source_location> stack;
  walk_stack(job, job.top, [&](const frame* at) {
    stack.push_back(at->at);
    return at;
  });
  return stack;
}

/// With the job's lock held.
job_info info_of(job_core& job, std::size_t depth) {
  job_info info;
  info.id = reinterpret_cast<std::uintptr_t>(&job);
  info.depth = depth;
  info.state = public_state(job);
  info.callable = &job.callable_type();
  if (job.has_ended()) return info;

  if (job.parent != nullptr) {
    info.owner = kind_of(*job.parent);
    info.owner_id = reinterpret_cast<std::uintptr_t>(job.parent);
  }
  info.cancelling = job.marked;
  info.dispatcher = job.ambient->where->name();
  info.origin = job.origin;
  if (const void* name = find_value(job.ambient, task_name)) info.name = *static_cast<const std::string*>(name);
  if (info.state == job_state::suspended) info.waits_for = wait_of(job);
  if (info.state != job_state::active) info.stack = stack_of(job);
  return info;
}

/// The locks from the root down to the job in hand, each with the children that are yet to be listed.
class descent {
 public:
  descent() noexcept {
    ++inspectors;
    if (can_fence_all_threads()) fence_all_threads();
  }
  descent(const descent&) = delete;
  descent& operator=(const descent&) = delete;
  ~descent() {
    while (!path_.empty()) leave();
    --inspectors;
  }

  std::vector<job_info> list(job_core& root) {
    std::vector<job_info> jobs;
    for (job_core* job = &root; job != nullptr; job = next()) {
      path_.push_back({job, {}});
      job->lock.lock_unbiased(local_thread());
      jobs.push_back(info_of(*job, path_.size() - 1));
      for (block* at = job->innermost; at != nullptr; at = at->state().outer) {
        if (at->state().kind == block_kind::scope || at->state().kind == block_kind::fork) {
          path_.back().next_children.push_back(static_cast<nursery*>(at)->children.first());
        }
      }
    }
    return jobs;
  }

 private:
  struct level {
    job_core* job;
    std::vector<job_core*> next_children;  // One for each nursery, the outermost last.
  };

  job_core* next() noexcept {
    for (; !path_.empty(); leave()) {
      for (auto& pending = path_.back().next_children; !pending.empty(); pending.pop_back()) {
        if (job_core* child = pending.back())
          return std::exchange(pending.back(), child->parent->children.after(*child));
      }
    }
    return nullptr;
  }

  void leave() noexcept {
    path_.back().job->lock.unlock_unbiased();
    path_.pop_back();
  }

  std::vector<level> path_;
};

}  // namespace

std::string job_info::function() const { return function_name(origin, *callable); }

std::vector<job_info> list_jobs(const job& root) {
  return root.core() != nullptr ? descent().list(*root.core()) : std::vector<job_info>();
}

std::string describe_jobs(const job& root, std::size_t most) {
  const std::vector<job_info> jobs = list_jobs(root);
  std::string text;
  for (std::size_t i = 0; i < std::min(jobs.size(), most); ++i) {
    const job_info& one = jobs[i];
    text.append(2 * (one.depth + 1), ' ');
    append_escaped(text, one.name.empty() ? one.function() : one.name);
    text += std::string(": ") + to_string(one.state) + (one.cancelling ? ", cancelling" : "");
    if (one.state == job_state::suspended) text += std::string(", waits for ") + one.waits_for;
    if (!one.stack.empty()) {
      text += std::string(" at ") + one.stack.front().file_name() + ":" + std::to_string(one.stack.front().line());
    }
    text += '\n';
  }
  if (jobs.size() > most) text += "  and " + std::to_string(jobs.size() - most) + " more\n";
  return text;
}

}  // namespace heddle
