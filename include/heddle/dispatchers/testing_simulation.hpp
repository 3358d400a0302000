#pragma once

#include <heddle/block.hpp>
#include <heddle/dispatchers/testing_failure.hpp>
#include <heddle/owned_scope.hpp>

#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>

namespace heddle::testing {

class test_environment;
class injection;

/// How one simulation behaves.
struct options {
  /// Zero keeps the order of a real event loop. Any other value makes every operation that can wait a scheduling point,
  /// and picks one interleaving, the same on every run.
  std::uint64_t seed = 0;
  /// With a seed, lets the clock jump to the next timer while work is still ready, as it does on a busy machine.
  bool slow_steps = false;
  /// Takes the failures that no task can receive. By default they fail the test.
  error_handler on_error{};
  /// How long, in real time, to wait for another thread or a socket before reporting a deadlock.
  duration patience = std::chrono::seconds(1);
  /// After this many steps in one call, the work is taken to be endless, and the test fails.
  std::size_t max_steps = 10'000'000;
};

/// While a copy of this lives, its simulation's clock stands still and no deadlock is reported, for a minute of real
/// time at most. Give it to a real thread, to drop once it has delivered its result.
using time_hold = std::shared_ptr<const void>;

/// A runtime for tests. Its `loop`, `cpu` and `blocking` all run on the calling thread, and share a virtual clock that
/// starts at zero. Other threads may post to them.
///
/// The members that run work throw `deadlock` if it cannot end, and `failure` for a failure that no task received.
/// Before either, they cancel every job and wait for it. Inside a task they throw `std::logic_error`.
class simulation {
 public:
  explicit simulation(options given = {});
  simulation(const simulation&) = delete;
  simulation& operator=(const simulation&) = delete;
  /// Calls `finish`, whose failure stops the program unless an exception is already in flight.
  ~simulation();

  /// The current task's. Throws `std::logic_error` if it has none.
  [[nodiscard]] static simulation& current();

  /// Runs `fn()` on the loop to its end, moving the clock on whenever nothing is ready. Gives its result or throws its
  /// failure. If an injected cancellation ends it, a void `fn` returns, so that the checks after it run, and any other
  /// throws `cancelled_error`.
  template <std::invocable F>
  call_result_t<F> run(F fn) {
    std::optional<outcome<call_result_t<F>>> ended;
    run_main([&]() -> task<> {
      block main;
      auto begin = [&] { return heddle::naming_job(heddle::invoke_task(fn)); };
      ended.emplace(co_await main.run(begin));
    });
    if (!ended || !ended->completed()) end_early(ended ? ended->failure() : nullptr, std::is_void_v<call_result_t<F>>);
    if constexpr (!std::is_void_v<call_result_t<F>>) return static_cast<call_result_t<F>&&>(ended->value());
  }

  /// Queues a job, as `scope::launch` does, and runs nothing. What it borrows must last until it ends, or until
  /// `finish`.
  template <class... Call>
  job launch(Call&&... call) {
    return jobs().launch(std::forward<Call>(call)...);
  }

  /// Runs all that is ready, and leaves the clock alone.
  void run_until_idle() { advance(duration::zero()); }

  /// Moves the clock on by `span`, running each timer and all that follows from it at its own moment.
  void advance(duration span);

  /// Cancels every job and waits for its clean-up. Later work is refused with `closed_error`.
  void finish();

  /// The virtual time so far. Callable from any thread.
  [[nodiscard]] duration elapsed() const noexcept;

  /// Keeps the clock still for a real thread. Callable from any thread.
  [[nodiscard]] time_hold hold_time();

  /// One more simulated dispatcher that acts as `kind` does, such as a second loop. It lasts as long as the simulation.
  [[nodiscard]] dispatcher& add_dispatcher(std::string name, role kind = role::loop);

  /// A number below `bound` that the seed decides, for choices of the test's own that should replay with it.
  [[nodiscard]] std::uint64_t random(std::uint64_t bound);

  [[nodiscard]] std::uint64_t seed() const noexcept;

  /// Whether `inject_cancellation` has cancelled something in this run yet.
  [[nodiscard]] bool injected() const noexcept;

  /// The environment variables that replay this run, to attach to checks that do not throw.
  [[nodiscard]] std::string replay() const;

  /// What an `owned_scope` made in plain code is given.
  operator environment&() noexcept;  // NOLINT(google-explicit-constructor): it stands wherever a runtime may.

 private:
  friend class trial;

  simulation(options given, std::unique_ptr<injection> plan);

  scope& jobs() noexcept;
  void run_main(std::function<task<>()> main);
  void end_early(const std::exception_ptr& error, bool may_return) const;

  std::unique_ptr<test_environment> environment_;
};

/// See `until_idle`.
class [[nodiscard("this does nothing until it is awaited: write co_await before it")]] idle_wait final
    : public suspension,
      public list_node<idle_wait> {
 public:
  void start();
  bool cancel() noexcept override;
  [[nodiscard]] const char* what() const noexcept override { return "the other jobs to wait"; }
};

/// Waits until no other job is ready, without moving the clock. If cancelled, it ends at once.
/// Throws `std::logic_error` unless the task is on a simulated dispatcher.
inline idle_wait until_idle() noexcept { return {}; }

/// The virtual time so far in the current task's simulation.
[[nodiscard]] inline duration elapsed() { return simulation::current().elapsed(); }

/// As `heddle::run`, in a simulation of its own.
template <std::invocable F>
call_result_t<F> run(options given, F fn) {
  simulation simulated(std::move(given));
  if constexpr (std::is_void_v<call_result_t<F>>) {
    simulated.run(std::move(fn));
    simulated.finish();
  } else {
    call_result_t<F> result = simulated.run(std::move(fn));
    simulated.finish();
    return static_cast<call_result_t<F>&&>(result);
  }
}

template <std::invocable F>
call_result_t<F> run(F fn) {
  return testing::run(options{}, std::move(fn));
}

}  // namespace heddle::testing
