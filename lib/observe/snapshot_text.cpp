#include <heddle/code_location.hpp>
#include <heddle/failure.hpp>
#include <heddle/observe/snapshot.hpp>

#include <algorithm>
#include <format>

namespace heddle::observe {

namespace {

// Or a very deep tree would be mostly spaces.
constexpr std::size_t deepest_indent = 200;

std::string counted(std::size_t count, const char* noun) {
  return std::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

void append_line(std::string& out, std::size_t indent, const std::string& line) {
  out.append(std::min(indent, deepest_indent), ' ');
  append_escaped(out, line);
  out += '\n';
}

std::string describe(const dispatcher_state& one) {
  const std::string threads = one.measured ? counted(one.figures.threads, "thread") + ", " : "";
  std::string line = std::format("{}: {}{} active, {} queued, {} suspended", one.name, threads, one.jobs.active,
                                 one.jobs.queued(), one.jobs.suspended);
  if (one.blocked) line += std::format(", BLOCKED for {} ms", one.figures.turn_time / std::chrono::milliseconds(1));
  return one.blocked_by.empty() ? line : line + " by " + one.blocked_by;
}

std::string heading(const task_group& group) {
  const job_info& first = group.jobs.front();
  std::string line = (group.count > 1 ? std::to_string(group.count) + " x " : "") + group.title;
  if (first.is_holder()) return first.cancelling ? line + ": cancelling" : line;
  line += std::format(": {} on {}", to_string(first.state), first.dispatcher);
  if (first.cancelling) line += ", cancelling";
  if (first.state == job_state::suspended) line += std::string(", waits for ") + first.waits_for;
  return line;
}

void append_details(std::string& out, std::size_t indent, const task_group& group, const task_group& parent) {
  for (const job_info& one : group.jobs) {
    const auto inherited = [&](auto same) { return std::any_of(parent.jobs.begin(), parent.jobs.end(), same); };
    std::string line;
    if (one.name != group.title && !inherited([&](auto& above) { return above.name == one.name; }))
      line = " " + one.name;
    if (!inherited([&](auto& above) { return above.values == one.values; })) {
      for (const auto& [key, text] : one.values) line += " " + std::string(key) + "=" + text;
    }
    if (!line.empty()) append_line(out, indent, "-" + line);
  }
  const std::vector<std::source_location>& stack = group.jobs.front().stack;
  const bool has_own = !inside_heddle(innermost_own(stack));
  for (const std::source_location& place : stack) {
    if (inside_heddle(place) && (has_own || &place != stack.data())) continue;
    append_line(out, indent,
                std::format("in {} at {}:{}", short_function_name(place), place.file_name(), place.line()));
  }
}

}  // namespace

std::string to_text(const snapshot& taken) {
  std::string out = counted(taken.job_count, "job") + "\n";
  for (const dispatcher_state& one : taken.dispatchers) append_line(out, 2, describe(one));

  // For each group, its indent and the latest of its children.
  std::vector<std::size_t> indents(taken.groups.size());
  std::vector<const task_group*> latest(taken.groups.size());
  for (std::size_t i = 0; i < taken.groups.size(); ++i) {
    const task_group& group = taken.groups[i];
    const task_group& parent = taken.groups[group.parent];
    const std::string owner = group.jobs.front().owner;
    if (i != 0) {
      // A holder stands for its one scope.
      const bool shows_scope = !parent.jobs.front().is_holder();
      const task_group* before = std::exchange(latest[group.parent], &group);
      if (shows_scope && (before == nullptr || before->scope != group.scope || before->jobs.front().owner != owner)) {
        append_line(out, indents[group.parent] + 2, owner);
      }
      indents[i] = indents[group.parent] + (shows_scope ? 4 : 2);
    }
    append_line(out, indents[i], heading(group));
    append_details(out, indents[i] + 4, group, parent);
  }
  return out;
}

}  // namespace heddle::observe
