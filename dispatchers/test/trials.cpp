// Running one test many times: under each seed, and with each cancellation.

#include <heddle/dispatchers/testing.hpp>

#include <heddle/job_tree.hpp>

#include "test_environment.hpp"

#include <algorithm>
#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <limits>

namespace heddle::testing {

/// One run of a test, in a simulation of its own.
class trial {
 public:
  /// What a run that passed came to.
  struct summary {
    std::size_t points = 0;
    std::size_t steps = 0;
    std::size_t jobs_left = std::numeric_limits<std::size_t>::max();
  };

  trial(options each, std::unique_ptr<injection> plan) : simulated_(std::move(each), std::move(plan)) {}

  /// With an injection, it fails if it leaves more than `jobs_allowed` behind.
  summary run(const repeatable_test& test, const std::function<bool()>& has_failed, std::size_t jobs_allowed = 0) {
    // A crash leaves no other way to tell which run it was.
    if (std::getenv("HEDDLE_PRINT_RUNS") != nullptr) std::fprintf(stderr, "%s\n", simulated_.replay().c_str());
    try {
      run_test(test);
      const summary result = in().plan ? take_stock(jobs_allowed) : summary{};
      simulated_.finish();
      if (has_failed && has_failed()) throw failure("heddle: the test framework has recorded a failure");
      return result;
    } catch (deadlock& found) {
      throw labelled(found, found.what());
    } catch (failure& found) {
      throw labelled(found, found.what());
    } catch (...) {
      const std::exception_ptr error = std::current_exception();
      throw labelled(failure("", error), "heddle: the test threw: " + describe(error));
    }
  }

 private:
  test_environment& in() noexcept { return *simulated_.environment_; }

  void run_test(const repeatable_test& test) {
    try {
      test(simulated_);
    } catch (const cancelled_error&) {
      if (!simulated_.injected()) throw;
    }
  }

  summary take_stock(std::size_t jobs_allowed) {
    summary result{.points = in().plan->points(), .steps = in().steps.total_steps()};
    simulated_.run_until_idle();
    // The first two levels are the runtime and its owned scopes.
    const std::vector<job_info> jobs = list_jobs(in().root());
    result.jobs_left = static_cast<std::size_t>(
        std::count_if(jobs.begin(), jobs.end(), [](const job_info& one) { return one.depth == 2; }));
    if (result.jobs_left > jobs_allowed) {
      throw failure("heddle: the cancellation left jobs behind:\n" + describe_jobs(in().root()));
    }
    return result;
  }

  template <class Failure>
  Failure labelled(const Failure& found, std::string message) {
    if (!message.ends_with('\n')) message += '\n';
    if (in().plan) message += in().plan->describe();
    Failure result(message + "Replay it with " + simulated_.replay(), found.cause);
    result.seed = simulated_.seed();
    result.cancel_at = in().plan ? in().plan->run() : 0;
    return result;
  }

  simulation simulated_;
};

namespace {

std::optional<std::uint64_t> variable(const std::string& name) {
  const char* found = std::getenv(name.c_str());
  const std::string_view text = found != nullptr ? found : "";
  if (text.empty()) return std::nullopt;
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) {
    throw std::invalid_argument("heddle: " + name + " must be a whole number, not " + std::string(text));
  }
  return value;
}

/// Calls `visit(options)` for each seed that the arguments and the environment ask for.
template <class Given, class Visit>
void for_each_seed(const Given& given, Visit visit) {
  const std::optional<std::uint64_t> only = given.seed ? given.seed : variable("HEDDLE_SEED");
  const std::uint64_t runs = only ? 1 : variable("HEDDLE_RUNS").value_or(given.runs);
  if (runs == 0) throw std::invalid_argument("heddle: no runs would test nothing: ask for 1 or more");
  options each = given.each;
  for (std::uint64_t run = 0; run < runs; ++run) {
    each.seed = only.value_or(run);
    visit(each);
  }
}

bool is_wanted(std::size_t run, cancel_target target) noexcept {
  return target == cancel_target::both || injection::aims_at_one_job(run) == (target == cancel_target::one_job);
}

}  // namespace

void explore(const explore_options& given, const repeatable_test& test) {
  for_each_seed(given, [&](const options& each) { trial(each, nullptr).run(test, given.has_failed); });
}

std::size_t inject_cancellation(const inject_options& given, const repeatable_test& test) {
  const std::optional<std::uint64_t> only = given.cancel_at ? given.cancel_at : variable("HEDDLE_CANCEL_AT");
  std::size_t points = 0;
  for_each_seed(given, [&](options each) {
    auto attempt = [&](std::size_t run, std::size_t jobs_allowed) {
      return trial(each, std::make_unique<injection>(run, given.others_must_finish))
          .run(test, given.has_failed, jobs_allowed);
    };
    const trial::summary undisturbed = attempt(0, std::numeric_limits<std::size_t>::max());
    points += undisturbed.points;
    // A ticker whose stopper was cancelled would otherwise run to the full limit, at every point.
    each.max_steps = std::min(each.max_steps, 20 * undisturbed.steps + 10'000);
    for (std::size_t run = 1; run <= undisturbed.points * injection::runs_per_point; ++run) {
      if (only ? run == *only : is_wanted(run, given.target)) attempt(run, undisturbed.jobs_left);
    }
  });
  return points;
}

}  // namespace heddle::testing
