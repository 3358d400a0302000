#include <heddle/observe/snapshot.hpp>

#include <heddle/code_location.hpp>

#include <algorithm>
#include <cctype>
#include <stdexcept>
#include <unordered_map>

namespace heddle::observe {

namespace {

constexpr duration blocked_after = std::chrono::milliseconds(100);
constexpr std::size_t jobs_shown_per_group = 8;
constexpr std::size_t names_per_stack = 16;

const environment& runtime_of(const subject& of) {
  const environment* runtime = of.runtime != nullptr ? of.runtime : environment::current();
  if (runtime == nullptr) {
    throw std::logic_error("heddle: outside a task, say which runtime to look at: pass {.runtime = &yours}");
  }
  return *runtime;
}

dispatcher_state& state_called(std::vector<dispatcher_state>& states, const std::string& name) {
  const auto found = std::find_if(states.begin(), states.end(), [&](const auto& one) { return one.name == name; });
  return found != states.end() ? *found : states.emplace_back(dispatcher_state{.name = name, .jobs = {name}});
}

/// `jobs` may say who holds a blocked loop.
std::vector<dispatcher_state> read_figures(const subject& of, const std::vector<job_info>& jobs = {}) {
  std::vector<const dispatcher*> all = runtime_of(of).dispatchers();
  for (const dispatcher* other : of.dispatchers) {
    if (std::find(all.begin(), all.end(), other) == all.end()) all.push_back(other);
  }
  std::vector<dispatcher_state> states;
  for (const dispatcher* one : all) {
    const dispatcher_statistics read = one->statistics();
    dispatcher_state& state = state_called(states, one->name());
    const dispatcher_statistics& sum = state.figures;
    state.is_loop = one->traits().is_loop;
    state.measured = true;
    state.figures = {.threads = sum.threads + read.threads,
                     .busy_threads = sum.busy_threads + read.busy_threads,
                     .steps = sum.steps + read.steps,
                     .steals = sum.steals + read.steals,
                     .busy_time = sum.busy_time + read.busy_time,
                     .lag = std::max(sum.lag, read.lag),
                     .turn_time = std::max(sum.turn_time, read.turn_time)};
    if (read.turn_time < blocked_after) continue;
    state.blocked = true;
    for (const job_info& candidate : jobs) {
      if (candidate.holds_loop == one) state.blocked_by = candidate.title();
    }
  }
  return states;
}

class text_filter {
 public:
  explicit text_filter(std::string_view wanted) noexcept : wanted_(wanted) {}

  /// Which of `jobs` match, or are above or below one that does.
  std::vector<bool> choose(const std::vector<job_info>& jobs) {
    std::vector<bool> kept(jobs.size(), wanted_.empty());
    if (wanted_.empty()) return kept;
    std::vector<std::size_t> path;
    for (std::size_t i = 0; i < jobs.size();) {
      path.resize(jobs[i].depth);
      if (!matches(jobs[i])) {
        path.push_back(i++);
        continue;
      }
      for (auto above = path.rbegin(); above != path.rend() && !kept[*above]; ++above) kept[*above] = true;
      do {
        kept[i++] = true;
      } while (i < jobs.size() && jobs[i].depth > path.size());
    }
    return kept;
  }

 private:
  bool matches(const job_info& one) {
    if (one.is_holder()) return found_in(one.title());
    return found_in(one.name) || found_in(to_string(one.state)) || found_in(one.dispatcher) ||
           found_in(one.waits_for) || (one.cancelling && found_in("cancelling")) || matches(one.origin) ||
           std::any_of(one.stack.begin(), one.stack.end(), [&](auto place) { return matches(place); }) ||
           std::any_of(one.values.begin(), one.values.end(),
                       [&](const logged_value& value) { return found_in(std::string(value.key) + "=" + value.text); });
  }

  bool matches(std::source_location place) {
    const auto [known, is_new] = functions_.try_emplace(place.function_name());
    if (is_new) {
      known->second = !inside_heddle(place) && (found_in(short_function_name(place)) || found_in(place.file_name()));
    }
    return known->second;
  }

  [[nodiscard]] bool found_in(std::string_view text) const {
    const auto alike = [](unsigned char a, unsigned char b) { return std::tolower(a) == std::tolower(b); };
    return std::search(text.begin(), text.end(), wanted_.begin(), wanted_.end(), alike) != text.end();
  }

  std::string_view wanted_;
  std::unordered_map<const char*, bool> functions_;
};

/// Takes jobs, each parent before its children, and merges those that are alike.
class grouping {
 public:
  void add(job_info&& one) {
    path_.resize(one.depth);
    task_group fresh;
    bool own_name = !one.name.empty();
    if (!path_.empty()) {
      ancestor& parent = path_.back();
      if (std::exchange(parent.scope_id, one.owner_id) != one.owner_id) ++parent.scopes;
      fresh.parent = parent.group;
      fresh.scope = parent.scopes - 1;
      own_name = own_name && one.name != parent.name;
    }

    std::vector<std::size_t>& alike = by_likeness_[likeness(one, fresh, own_name)];
    const auto has_the_name = [&](std::size_t at) { return !own_name || groups_[at].title == one.name; };
    auto found = std::find_if(alike.begin(), alike.end(), has_the_name);
    if (found == alike.end() && alike.size() > names_per_stack) --found;
    if (found == alike.end()) {
      const bool by_name = own_name && alike.size() < names_per_stack;
      fresh.title = by_name ? one.name : job_title(one.origin, *one.callable, one.stack);
      found = alike.insert(alike.end(), groups_.size());
      groups_.push_back(std::move(fresh));
    }

    path_.push_back({*found, one.name});
    task_group& group = groups_[*found];
    if (group.count++ < jobs_shown_per_group) group.jobs.push_back(std::move(one));
  }

  /// The groups in the order of a printed tree. A tree may be too deep to recurse.
  std::vector<task_group> take() {
    std::vector<std::vector<std::size_t>> children(groups_.size());
    for (std::size_t i = 1; i < groups_.size(); ++i) children[groups_[i].parent].push_back(i);

    std::vector<task_group> ordered;
    std::vector<std::size_t> pending(groups_.empty() ? 0 : 1, 0);
    while (!pending.empty()) {
      const std::size_t next = pending.back();
      pending.pop_back();
      std::vector<std::size_t>& below = children[next];
      std::sort(below.begin(), below.end(),
                [&](auto a, auto b) { return std::pair(groups_[a].scope, a) < std::pair(groups_[b].scope, b); });
      for (const std::size_t child : below) groups_[child].parent = ordered.size();
      pending.insert(pending.end(), below.rbegin(), below.rend());
      ordered.push_back(std::move(groups_[next]));
    }
    return ordered;
  }

 private:
  struct ancestor {
    std::size_t group = 0;
    std::string name;
    std::uintptr_t scope_id = 0;
    std::size_t scopes = 0;
  };

  /// Bytes that are equal for jobs that may share a group.
  const std::string& likeness(const job_info& one, const task_group& position, bool own_name) {
    key_.clear();
    const auto put = [&](const auto&... plain) {
      (key_.append(reinterpret_cast<const char*>(&plain), sizeof plain), ...);  // NOLINT(bugprone-sizeof-expression)
    };
    put(position.parent, position.scope, own_name, one.state, one.cancelling, one.holds_loop, one.stack.size());
    put(one.origin.function_name(), one.origin.line() != 0 ? nullptr : one.callable);
    for (const std::source_location& place : one.stack) put(place.function_name(), place.line(), place.column());
    return key_.append(one.owner).append(1, '\0').append(one.waits_for).append(1, '\0').append(one.dispatcher);
  }

  std::vector<task_group> groups_;
  std::unordered_map<std::string, std::vector<std::size_t>> by_likeness_;
  std::vector<ancestor> path_;
  std::string key_;
};

}  // namespace

std::vector<dispatcher_state> read_dispatchers(const subject& of) {
  std::vector<dispatcher_state> states = read_figures(of);
  for (const job_counts& counts : count_jobs(runtime_of(of).root())) {
    state_called(states, counts.dispatcher).jobs = counts;
  }
  return states;
}

snapshot take_snapshot(const subject& of, std::string_view filter) {
  std::vector<job_info> jobs = list_jobs(runtime_of(of).root());
  std::erase_if(jobs, [](const job_info& one) { return one.state > job_state::resuming; });

  snapshot taken{.groups = {}, .dispatchers = read_figures(of, jobs)};
  const std::vector<bool> kept = text_filter(filter).choose(jobs);
  grouping groups;
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    if (!jobs[i].is_holder()) {
      ++taken.job_count;
      state_called(taken.dispatchers, jobs[i].dispatcher).jobs.add(jobs[i].state);
    }
    if (kept[i]) groups.add(std::move(jobs[i]));
  }
  taken.groups = groups.take();
  return taken;
}

}  // namespace heddle::observe
