#include <heddle/job_tree.hpp>

#include <heddle/code_location.hpp>
#include <heddle/detail/fork.hpp>
#include <heddle/owned_scope.hpp>

#include "active_stack.hpp"
#include "inspection.hpp"
#include "job_extras.hpp"
#include "job_stack.hpp"
#include "platform.hpp"
#include "thread.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace heddle {

using namespace detail;

// It starts above zero, and stays there, unless threads can be fenced.
constinit std::atomic<unsigned> detail::inspectors{1};

void detail::allow_unlocked_steps() noexcept {
  [[maybe_unused]] static const bool allowed = can_fence_all_threads() && inspectors-- != 0;
}

namespace {

bool is_holder_type(const std::type_info& callable) noexcept {
  return callable == typeid(owned_scope) || callable == typeid(environment);
}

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
  info.name = name_in(job.ambient);
  if (info.state == job_state::suspended) info.waits_for = wait_of(job);
  info.values = logged_values_in(job.ambient);
  info.stack = info.state == job_state::active ? active_stack(job) : stack_of(job);
  if (info.state == job_state::active) info.holds_loop = loop_held_by(job);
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

  /// Calls `visit(job, depth)` with each job's lock held.
  template <class Visit>
  void walk(job_core* root, Visit visit) {
    for (job_core* job = root; job != nullptr; job = next()) {
      path_.push_back({job, {}});
      job->lock.lock_unbiased(local_thread());
      visit(*job, path_.size() - 1);
      for (block* at = job->innermost; at != nullptr; at = at->state().outer) {
        if (at->state().kind == block_kind::scope || at->state().kind == block_kind::fork) {
          path_.back().next_children.push_back(static_cast<nursery*>(at)->children.first());
        }
      }
    }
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

std::string job_info::title() const { return name.empty() ? job_title(origin, *callable, stack) : name; }

bool job_info::is_holder() const noexcept { return is_holder_type(*callable); }

std::vector<job_info> list_jobs(const job& root) {
  std::vector<job_info> jobs;
  descent().walk(root.core(), [&](job_core& one, std::size_t depth) { jobs.push_back(info_of(one, depth)); });
  return jobs;
}

std::vector<job_info> list_active_jobs(const job& root) {
  std::vector<job_info> jobs;
  descent().walk(root.core(), [&](job_core& one, std::size_t depth) {
    if (public_state(one) == job_state::active) jobs.push_back(info_of(one, depth));
  });
  return jobs;
}

void job_counts::add(job_state state) noexcept {
  const std::array counts{&created, &active, &suspended, &resuming};
  if (state <= job_state::resuming) ++*counts[std::to_underlying(state)];
}

std::vector<job_counts> count_jobs(const job& root) {
  std::vector<job_counts> all;
  descent().walk(root.core(), [&](job_core& one, std::size_t /*depth*/) {
    const job_state state = public_state(one);
    if (state > job_state::resuming || is_holder_type(one.callable_type())) return;
    const std::string& name = one.ambient->where->name();
    auto found = std::find_if(all.begin(), all.end(), [&](const job_counts& at) { return at.dispatcher == name; });
    job_counts& counts = found != all.end() ? *found : all.emplace_back(job_counts{.dispatcher = name});
    counts.add(state);
  });
  return all;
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
