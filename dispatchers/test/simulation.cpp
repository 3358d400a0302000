#include <heddle/dispatchers/testing_simulation.hpp>

#include <heddle/job_tree.hpp>
#include <heddle/sync/chance.hpp>

#include "test_environment.hpp"

#include <mutex>
#include <stdexcept>
#include <vector>

namespace heddle::testing {

using verdict = scheduler::verdict;

namespace {

void refuse_inside_task() {
  if (environment::current() != nullptr || event_loop::current() != nullptr) {
    throw std::logic_error(
        "heddle: a simulation cannot be run from inside a task: there, co_await sleep_for or testing::until_idle");
  }
}

/// Jobs that nothing can end still point to their environment, and whatever they wait for may yet post to it.
void keep_for_ever(std::unique_ptr<test_environment> abandoned) {
  static std::mutex mutex;
  static auto& kept = *new std::vector<std::unique_ptr<test_environment>>;
  const std::lock_guard held(mutex);
  kept.push_back(std::move(abandoned));
}

std::string explain(verdict found, const options& given) {
  if (found == verdict::endless) {
    return "heddle: the test has not ended after " + std::to_string(given.max_steps) +
           " steps. The clock moves only while no job is ready, so polling with yield() never sees a timer fire. If "
           "the work is just long, raise max_steps.";
  }
  return "heddle: deadlock: no job can run, and no timer is set. If one waits for a real thread, give that a "
         "hold_time().";
}

}  // namespace

// Shared with the error handler, which the handle of a failed job can keep alive.
struct test_environment::failure_log {
  void operator()(const unhandled_failure& unhandled) {
    const std::lock_guard held(mutex);
    failures.push_back(unhandled);
  }

  std::vector<unhandled_failure> take() {
    const std::lock_guard held(mutex);
    return std::exchange(failures, {});
  }

  std::mutex mutex;
  std::vector<unhandled_failure> failures;
};

test_environment::test_environment(simulation& handle, options settings, std::unique_ptr<injection> cancellation)
    : test_environment(handle, settings, cancellation, std::make_shared<failure_log>()) {}

test_environment::test_environment(simulation& handle, options& settings, std::unique_ptr<injection>& cancellation,
                                   const std::shared_ptr<failure_log>& log)
    : environment(settings.on_error ? settings.on_error : [log](const unhandled_failure& one) { (*log)(one); }),
      owner(handle),
      given(std::move(settings)),
      plan(std::move(cancellation)),
      steps(given, plan.get()),
      choices(~given.seed),
      unhandled_(log),
      roles_{&add_dispatcher("loop", role::loop), &add_dispatcher("cpu", role::cpu),
             &add_dispatcher("blocking", role::blocking)},
      jobs_(*this) {
  seed_chance(given.seed);
  if (plan) plan->aim(jobs_, root());
}

std::vector<const dispatcher*> test_environment::dispatchers() const {
  std::vector<const dispatcher*> all;
  const std::lock_guard held(dispatchers_mutex_);
  for (const dispatcher& one : dispatchers_) all.push_back(&one);
  return all;
}

dispatcher& test_environment::add_dispatcher(std::string name, role kind) {
  const std::lock_guard held(dispatchers_mutex_);
  return dispatchers_.emplace_back(steps, std::move(name), kind);
}

bool test_environment::end_all() {
  root().cancel();
  abandoned = abandoned || steps.run_until(root()) != verdict::reached;
  return !abandoned;
}

void test_environment::judge(verdict found) {
  std::vector<unhandled_failure> failures = unhandled_->take();
  if (plan && plan->done()) {
    // Whoever awaits the result of a cancelled job is told so by this error.
    std::erase_if(failures, [](const unhandled_failure& one) { return is_cancellation(one.error); });
  }
  if (found == verdict::reached && failures.empty()) return;

  std::string message;
  if (found != verdict::reached) message = explain(found, given) + " The jobs:\n" + describe_jobs(root());
  if (!end_all())
    message += "Cancelling did not end these, so their frames are not destroyed:\n" + describe_jobs(root());
  for (unhandled_failure& late : unhandled_->take()) failures.push_back(std::move(late));
  for (const unhandled_failure& one : failures) {
    message += "heddle: unhandled failure in " + one.task + ": " + describe(one.error) + "\n";
  }
  const std::exception_ptr cause = failures.empty() ? nullptr : failures.front().error;
  if (found != verdict::reached) throw deadlock(message, cause);
  throw failure(message, cause);
}

simulation::simulation(options given) : simulation(std::move(given), nullptr) {}

simulation::simulation(options given, std::unique_ptr<injection> plan)
    : environment_(std::make_unique<test_environment>(*this, std::move(given), std::move(plan))) {}

simulation::~simulation() {
  try {
    finish();
  } catch (const std::exception& error) {
    if (std::uncaught_exceptions() == 0) {
      stop_program(std::string(error.what()) + "\nCall finish() on the simulation to get this as an exception.");
    }
  }
  if (!environment_->root().done()) keep_for_ever(std::move(environment_));
}

simulation& simulation::current() {
  auto* found = dynamic_cast<test_environment*>(environment::current());
  if (found == nullptr) throw std::logic_error("heddle: this needs a simulated task: start one with testing::run");
  return found->owner;
}

void simulation::run_main(std::function<task<>()> main) {
  refuse_inside_task();
  test_environment& in = *environment_;
  const job launched = in.jobs().launch(std::move(main));
  verdict found = in.steps.run_until(launched);
  if (found != verdict::reached && in.plan && in.plan->excuse_stall()) found = in.steps.run_until(launched);
  in.judge(found);
}

void simulation::end_early(const std::exception_ptr& error, bool may_return) const {
  if (may_return && injected() && (!error || is_cancellation(error))) return;
  if (error) std::rethrow_exception(error);
  throw cancelled_error();
}

void simulation::advance(duration span) {
  refuse_inside_task();
  if (span < duration::zero()) throw std::invalid_argument("heddle: a simulation's clock cannot go back");
  environment_->judge(environment_->steps.run_until(time_after(environment_->steps.now(), span)));
}

void simulation::finish() {
  if (environment_->abandoned) return;
  refuse_inside_task();
  environment_->judge(environment_->end_all() ? verdict::reached : verdict::stuck);
}

duration simulation::elapsed() const noexcept { return environment_->steps.now().time_since_epoch(); }

time_hold simulation::hold_time() { return environment_->steps.hold_time(); }

dispatcher& simulation::add_dispatcher(std::string name, role kind) {
  return environment_->add_dispatcher(std::move(name), kind);
}

std::uint64_t simulation::random(std::uint64_t bound) {
  if (bound == 0) throw std::invalid_argument("heddle: no number is below zero: give random a bound of 1 or more");
  return environment_->choices() % bound;
}

std::uint64_t simulation::seed() const noexcept { return environment_->given.seed; }

bool simulation::injected() const noexcept { return environment_->plan && environment_->plan->done(); }

std::string simulation::replay() const {
  const injection* plan = environment_->plan.get();
  return "HEDDLE_SEED=" + std::to_string(seed()) + (plan ? " HEDDLE_CANCEL_AT=" + std::to_string(plan->run()) : "");
}

simulation::operator environment&() noexcept { return *environment_; }

scope& simulation::jobs() noexcept { return environment_->jobs(); }

void idle_wait::start() {
  auto* in = dynamic_cast<test_environment*>(environment::current());
  if (in == nullptr || !in->steps.runs_here()) {
    throw std::logic_error("heddle: until_idle needs a simulated dispatcher: start the task with testing::run");
  }
  in->steps.wait_for_idle(*this);
}

bool idle_wait::cancel() noexcept {
  unlink();
  return true;
}

void check(bool holds, std::string_view claim, std::source_location where) {
  if (holds) return;
  throw failure(std::string(where.file_name()) + ":" + std::to_string(where.line()) +
                ": failed: " + std::string(claim));
}

}  // namespace heddle::testing
