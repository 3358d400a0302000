// Turning recorded events into steps and tasks.

#include <heddle/code_location.hpp>
#include <heddle/observe/trace.hpp>

#include "trace_buffer.hpp"

#include <algorithm>
#include <map>
#include <tuple>
#include <unordered_map>

namespace heddle::observe {

using namespace detail;

namespace {

/// Takes the events of all threads, in order of time.
class replay {
 public:
  replay(trace& out, time_point started, time_point ended) noexcept : out_(out), started_(started), ended_(ended) {}

  void take(const trace_chunk& chunk, const trace_event& event) {
    const auto [place, is_new] = threads_.try_emplace(chunk.thread, thread_seen{out_.threads.size(), {}});
    if (is_new) out_.threads.push_back(chunk.thread_name);
    thread_seen& thread = place->second;
    const duration time = event.time - started_;

    if (event.what == trace_event::began) {
      begin(thread, chunk.beginnings[event.details], time);
    } else if (event.what == trace_event::ready) {
      job_seen& job = jobs_[event.job];
      job.ready = time;
      job.cause = thread.innermost();
    } else if (!thread.open.empty() && thread.open.back().job == event.job) {
      trace_step& step = out_.steps[thread.open.back().step];
      step.end = std::min(step.end, time);
      clues_[step.task].origin = event.origin;
      thread.open.pop_back();
    }
  }

  /// Only now is all known that may tell a task's function.
  void name_functions() {
    std::map<std::array<const void*, 3>, std::string> known;
    for (std::size_t i = 0; i < clues_.size(); ++i) {
      const clues& of = clues_[i];
      const auto [title, is_new] = known.try_emplace({of.origin.function_name(), of.callable, of.own.function_name()});
      if (is_new) title->second = job_title(of.origin, *of.callable, {&of.own, 1});
      out_.tasks[i].function = title->second;
    }
  }

 private:
  struct open_step {
    std::uintptr_t job;
    std::size_t step;
  };

  struct thread_seen {
    [[nodiscard]] std::optional<std::size_t> innermost() const {
      return open.empty() ? std::nullopt : std::optional(open.back().step);
    }

    std::size_t position;
    std::vector<open_step> open;
  };

  struct job_seen {
    std::optional<std::size_t> latest_step;
    std::optional<duration> ready;
    std::optional<std::size_t> cause;
  };

  struct clues {
    std::source_location origin;
    const std::type_info* callable;
    std::source_location own;  // The first place where it resumed outside heddle.
  };

  void begin(thread_seen& thread, const step_beginning& details, duration time) {
    const step_info& info = details.step;
    const job_seen job = std::exchange(jobs_[info.job], {out_.steps.size(), {}, {}});
    trace_step step{.thread = thread.position,
                    .task = out_.tasks.size(),
                    .ready = job.ready.value_or(time),
                    .begin = time,
                    .end = ended_ - started_,
                    .waited_for = info.waited_for,
                    .resumed_at = innermost_own(info.stack),
                    .previous = info.first ? std::nullopt : job.latest_step,
                    .cause = job.ready ? job.cause : thread.innermost()};

    if (step.previous) {
      trace_step& before = out_.steps[*step.previous];
      // A step hands its job on a moment before it ends.
      before.end = std::min(before.end, time);
      step.task = before.task;
      step.ready = *info.waited_for == '\0' ? before.end : std::max(step.ready, before.end);
    } else {
      out_.tasks.push_back({details.name.get(), {}, details.request_id.get(), details.request});
      clues_.push_back({info.origin, info.callable, {}});
    }
    std::source_location& own = clues_[step.task].own;
    if (own.line() == 0 && !inside_heddle(step.resumed_at)) own = step.resumed_at;
    thread.open.push_back({info.job, out_.steps.size()});
    out_.steps.push_back(step);
  }

  trace& out_;
  const time_point started_;
  const time_point ended_;
  std::unordered_map<std::size_t, thread_seen> threads_;
  std::unordered_map<std::uintptr_t, job_seen> jobs_;
  std::vector<clues> clues_;  // One for each task.
};

}  // namespace

trace read_trace() {
  const raw_trace raw = share_trace();
  const time_point ended = std::min(raw.stopped, time_point::clock::now());

  // Time, chunk and position, so that one thread's events keep their order even if the clock is coarse.
  std::vector<std::tuple<time_point, std::size_t, std::size_t>> events;
  for (std::size_t chunk = 0; chunk < raw.chunks.size(); ++chunk) {
    const std::size_t size = raw.chunks[chunk]->size.load(std::memory_order_acquire);
    for (std::size_t i = 0; i < size; ++i) {
      const time_point time = raw.chunks[chunk]->events[i].time;
      if (time >= raw.started && time <= ended) events.emplace_back(time, chunk, i);
    }
  }
  std::sort(events.begin(), events.end());

  trace recorded{.threads = {}, .tasks = {}, .steps = {}, .wrapped = raw.wrapped};
  replay story(recorded, raw.started, ended);
  for (const auto& [time, chunk, i] : events) story.take(*raw.chunks[chunk], raw.chunks[chunk]->events[i]);
  story.name_functions();
  return recorded;
}

}  // namespace heddle::observe
