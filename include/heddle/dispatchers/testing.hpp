#pragma once

// Virtual time, schedule exploration and cancellation injection, for any test framework. Link `heddle::testing`.

#include <heddle/dispatchers/testing_failure.hpp>
#include <heddle/dispatchers/testing_simulation.hpp>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <utility>

namespace heddle::testing {

/// A test that is run many times, each in a fresh simulation. It is either a task that takes nothing, or a plain
/// function that takes the `simulation&`, and so can set things up, call `run`, and check what is left. It fails by
/// throwing.
class repeatable_test {
 public:
  // NOLINTBEGIN(google-explicit-constructor): a lambda stands for a test.
  template <std::invocable F>
  repeatable_test(F fn) : body_([fn](simulation& in) { in.run([&]() -> task<> { co_await call_copy(fn); }); }) {}

  template <std::invocable<simulation&> F>
  repeatable_test(F fn) : body_([fn](simulation& in) { F{fn}(in); }) {
    static_assert(!awaitable<std::invoke_result_t<F&, simulation&>>,
                  "heddle: a test that takes the simulation is a plain function: call its run(), or take nothing and "
                  "use simulation::current()");
  }
  // NOLINTEND(google-explicit-constructor)

  void operator()(simulation& in) const { body_(in); }

 private:
  // No run sees what an earlier one did to the captures.
  template <class F>
  static task<> call_copy(F fn) {
    static_cast<void>(co_await heddle::invoke_task(fn));
  }

  std::function<void(simulation&)> body_;
};

struct explore_options {
  /// Tries the seeds from zero up to this. The variable `HEDDLE_RUNS` overrides it.
  std::size_t runs = 100;
  /// Replays this seed alone, as the variable `HEDDLE_SEED` does.
  std::optional<std::uint64_t> seed{};
  /// For every run, apart from its seed.
  options each{};
  /// Asked after each run, for frameworks whose checks record a failure instead of throwing.
  std::function<bool()> has_failed{};
};

/// Runs `test` under many interleavings, of which the first is a real loop's. At the first that fails, throws `failure`
/// or `deadlock` with the seed that replays it.
void explore(const explore_options& given, const repeatable_test& test);
inline void explore(const repeatable_test& test) { explore({}, test); }

/// What an injected cancellation is aimed at.
enum class cancel_target : std::uint8_t {
  both,        ///< Each of the two, in runs of their own.
  whole_test,  ///< The jobs that `simulation::run` and `launch` started, with all their descendants.
  one_job      ///< The job that is at the suspension point.
};

struct inject_options {
  /// Goes through every point under each seed from zero up to this. The variable `HEDDLE_RUNS` overrides it.
  std::size_t runs = 1;
  cancel_target target = cancel_target::both;
  /// Whether it is a deadlock if, with one job cancelled, the others never end. By default they are then cancelled too,
  /// since a consumer may well wait for ever for a producer that has gone.
  bool others_must_finish = false;
  /// Replay one run alone, as the variables `HEDDLE_SEED` and `HEDDLE_CANCEL_AT` do.
  std::optional<std::uint64_t> seed{};
  std::optional<std::size_t> cancel_at{};
  /// For every run, apart from its seed.
  options each{};
  /// Asked after each run, for frameworks whose checks record a failure instead of throwing.
  std::function<bool()> has_failed{};
};

/// Runs `test` undisturbed, and then again for each suspension point that it passed, cancelling there: before the
/// operation starts, while it waits, and once it has completed but before its job resumes.
///
/// Throws `failure` or `deadlock`, with what replays it, at the first run that throws anything but `cancelled_error`,
/// cannot end, or leaves more jobs behind than the undisturbed one. Otherwise gives the number of points.
std::size_t inject_cancellation(const inject_options& given, const repeatable_test& test);
inline std::size_t inject_cancellation(const repeatable_test& test) { return inject_cancellation({}, test); }

}  // namespace heddle::testing
