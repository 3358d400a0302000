#include "json.hpp"

#include <heddle/code_location.hpp>
#include <heddle/observe/inspector.hpp>

#include <nlohmann/json.hpp>

#include <array>
#include <unordered_map>

namespace heddle::observe {

namespace {

using nlohmann::json;

constexpr std::size_t most_requests = 100;
constexpr std::size_t most_steps_per_request = 300;

std::string dump(const json& value) { return value.dump(-1, ' ', false, json::error_handler_t::replace); }

double seconds(duration span) { return std::chrono::duration<double>(span).count(); }

template <class Items, class Convert>
json array_of(const Items& items, Convert convert) {
  json all = json::array();
  for (const auto& item : items) all.push_back(convert(item));
  return all;
}

json or_null(std::optional<std::size_t> position) { return position ? json(*position) : json(); }

json place_json(std::source_location place) {
  if (place.line() == 0) return {};
  return {{"function", short_function_name(place)},
          {"file", place.file_name()},
          {"line", place.line()},
          {"in_heddle", inside_heddle(place)}};
}

json job_json(const job_info& one) {
  json values = json::object();
  for (const auto& [key, text] : one.values) values[std::string(key)] = text;
  return {{"id", one.id}, {"name", one.name}, {"values", std::move(values)}};
}

json group_json(const task_group& group) {
  const job_info& first = group.jobs.front();
  const bool is_root = first.depth == 0;
  return {{"title", group.title},
          {"function", job_title(first.origin, *first.callable, first.stack)},
          {"count", group.count},
          {"depth", first.depth},
          {"parent", is_root ? json() : json(group.parent)},
          {"scope", is_root ? json() : json{{"kind", first.owner}, {"index", group.scope}}},
          {"holder", first.is_holder()},
          {"state", to_string(first.state)},
          {"cancelling", first.cancelling},
          {"dispatcher", first.is_holder() ? "" : first.dispatcher},
          {"waits_for", first.waits_for},
          {"stack", array_of(first.stack, place_json)},
          {"jobs", array_of(group.jobs, job_json)}};
}

json dispatcher_json(const dispatcher_state& one) {
  return {{"name", one.name},
          {"is_loop", one.is_loop},
          {"measured", one.measured},
          {"blocked", one.blocked},
          {"blocked_by", one.blocked_by},
          {"threads", one.figures.threads},
          {"busy_threads", one.figures.busy_threads},
          {"steps", one.figures.steps},
          {"steals", one.figures.steals},
          {"busy_seconds", seconds(one.figures.busy_time)},
          {"lag_seconds", seconds(one.figures.lag)},
          {"turn_seconds", seconds(one.figures.turn_time)},
          {"created", one.jobs.created},
          {"active", one.jobs.active},
          {"suspended", one.jobs.suspended},
          {"resuming", one.jobs.resuming}};
}

/// `chosen` are the positions of one request's steps. In the result, steps and tasks are numbered afresh.
json request_json(const trace& recorded, const std::vector<std::size_t>& chosen) {
  std::unordered_map<std::size_t, std::size_t> step_numbers;
  std::unordered_map<std::size_t, std::size_t> task_numbers;
  const auto renumbered = [&](std::optional<std::size_t> position) {
    return position && step_numbers.contains(*position) ? json(step_numbers[*position]) : json();
  };
  json tasks = json::array();
  json steps = json::array();
  for (std::size_t i = 0; i < std::min(chosen.size(), most_steps_per_request); ++i) {
    const trace_step& step = recorded.steps[chosen[i]];
    const trace_task& task = recorded.tasks[step.task];
    if (task_numbers.try_emplace(step.task, tasks.size()).second) {
      tasks.push_back({{"name", task.name}, {"function", task.function}});
    }
    step_numbers[chosen[i]] = i;
    steps.push_back({{"task", task_numbers[step.task]},
                     {"thread", step.thread},
                     {"ready", seconds(step.ready)},
                     {"begin", seconds(step.begin)},
                     {"end", seconds(step.end)},
                     {"waited_for", step.waited_for},
                     {"resumed_at", place_json(step.resumed_at)},
                     {"previous", renumbered(step.previous)},
                     {"cause", renumbered(step.cause)}});
  }
  const trace_step& first = recorded.steps[chosen.front()];
  const trace_task& main = recorded.tasks[first.task];
  return {{"key", std::to_string(main.request)},
          {"id", main.request_id},
          {"name", main.name},
          {"seconds", seconds(recorded.steps[chosen.back()].end - first.begin)},
          {"step_count", chosen.size()},
          {"tasks", std::move(tasks)},
          {"steps", std::move(steps)}};
}

json frame_json(const loop_frame& frame) {
  constexpr std::array actions{"runs", "queues", "withdraws", "prints", "returns", "waits"};
  constexpr std::array phases{"timers", "pending", "poll", "check", "close"};
  return {{"action", actions.at(static_cast<std::size_t>(frame.action))},
          {"subject", or_null(frame.subject)},
          {"seconds", seconds(frame.time)},
          {"turn", frame.turn},
          {"phase", phases.at(static_cast<std::size_t>(frame.phase))},
          {"running", or_null(frame.running)},
          {"timers", frame.timers},
          {"next_ticks", frame.next_ticks},
          {"microtasks", frame.microtasks},
          {"immediates", frame.immediates},
          {"printed", frame.printed}};
}

json entry_json(const loop_entry& entry) {
  return {{"label", entry.label},
          {"delay_seconds", entry.delay ? json(seconds(*entry.delay)) : json()},
          {"first_line", entry.first_line}};
}

}  // namespace

std::string to_json(const snapshot& taken) {
  return dump({{"job_count", taken.job_count},
               {"dispatchers", array_of(taken.dispatchers, dispatcher_json)},
               {"tasks", array_of(taken.groups, group_json)}});
}

std::string detail::requests_json(const trace& recorded, std::string_view own_prefix) {
  const std::string own = " " + std::string(own_prefix) + "/";
  std::vector<std::vector<std::size_t>> requests;
  std::unordered_map<std::uint64_t, std::size_t> numbers;
  for (std::size_t i = 0; i < recorded.steps.size(); ++i) {
    const trace_task& task = recorded.tasks[recorded.steps[i].task];
    if (task.request == 0 || task.name.contains(own)) continue;
    const auto [number, is_new] = numbers.try_emplace(task.request, requests.size());
    (is_new ? requests.emplace_back() : requests[number->second]).push_back(i);
  }
  json latest = json::array();
  for (auto steps = requests.rbegin(); steps != requests.rend() && latest.size() < most_requests; ++steps) {
    latest.push_back(request_json(recorded, *steps));
  }
  return dump({{"recording", tracing()},
               {"wrapped", recorded.wrapped},
               {"step_count", recorded.steps.size()},
               {"request_count", requests.size()},
               {"threads", recorded.threads},
               {"requests", std::move(latest)}});
}

std::string detail::recordings_json(const std::vector<loop_recording>& recordings) {
  return dump(array_of(recordings, [](const loop_recording& one) {
    return json{{"title", one.title},
                {"complete", one.complete},
                {"entries", array_of(one.entries, entry_json)},
                {"frames", array_of(one.frames, frame_json)},
                {"output", one.output}};
  }));
}

}  // namespace heddle::observe
