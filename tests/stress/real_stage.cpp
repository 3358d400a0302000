#include "real_stage.hpp"

#include <heddle/job_tree.hpp>

#include <condition_variable>
#include <mutex>

namespace stress {

namespace {

/// A lost wake-up shows as a hang. This turns it into a report.
void watch(const std::stop_token& finished, const heddle::job& root) {
  std::mutex mutex;
  std::unique_lock held(mutex);
  std::condition_variable_any().wait_for(held, finished, std::chrono::minutes(2), [] { return false; });
  if (!finished.stop_requested()) heddle::stop_program("these jobs never ended:\n" + heddle::describe_jobs(root));
}

}  // namespace

real_stage::real_stage(std::uint64_t first_seed, std::uint64_t programs)
    : runtime({.on_error = shared.handler(),
               .loops = 2,
               .cpu_threads = 3,
               .blocking_threads = 3,
               .stall_warning = heddle::duration::max()}),
      one_at_a_time_(runtime.dispatcher_for(heddle::cpu), 1),
      two_at_a_time_(runtime.dispatcher_for(heddle::blocking), 2),
      watchdog_(watch, runtime.root()) {
  heddle::dispatcher& pool = runtime.dispatcher_for(heddle::cpu);
  shared.places = {{&runtime.loop_at(0), "heddle-loop-0"},
                   {&runtime.loop_at(1), "heddle-loop-1"},
                   {&pool, "heddle-cpu-"},
                   {&pool, "heddle-cpu-"},
                   {&runtime.dispatcher_for(heddle::blocking), "heddle-block-"},
                   {&one_at_a_time_, "heddle-cpu-"},
                   {&two_at_a_time_, "heddle-block-"},
                   {&own_thread_, "single"}};
  for (std::uint64_t i = 0; i < programs; ++i) programs_.emplace_back(shared, first_seed + i);
}

heddle::task<> real_stage::play() {
  return heddle::with_scope([this](heddle::scope& all) {
    for (interpreter& program : programs_) all.launch(&interpreter::run, &program);
  });
}

std::string real_stage::audit() {
  runtime.shutdown();
  for (interpreter& program : programs_) {
    if (std::string broken = program.audit(); !broken.empty()) return broken;
  }
  return shared.other_failures.get() != 0 ? "a program met a failure that it should not" : "";
}

}  // namespace stress
