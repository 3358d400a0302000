#pragma once

#include <heddle/owned_scope.hpp>

#include "scheduler.hpp"

#include <array>
#include <deque>
#include <memory>
#include <mutex>
#include <random>
#include <string>
#include <utility>
#include <vector>

namespace heddle::testing {

/// Stands in for one real dispatcher.
class test_dispatcher final : public dispatcher {
 public:
  test_dispatcher(scheduler& shared, std::string label, role kind)
      : dispatcher(std::move(label), {.single_thread = kind == role::loop,
                                      .is_loop = kind == role::loop,
                                      .budget = shared.pumps() ? std::int16_t{0} : dispatcher_traits{}.budget}),
        steps(shared) {}

  void post(runnable& step) noexcept override { steps.post(step, traits().single_thread ? &last_in_order_ : nullptr); }
  [[nodiscard]] time_point now() const noexcept override { return steps.now(); }
  void start_timer(timer& alarm) override { steps.start_timer(alarm); }
  bool stop_timer(timer& alarm) noexcept override { return timer_wheel::remove(alarm); }
  [[nodiscard]] poller* io_poller() override { return steps.io_poller(); }
  void on_budget_spent() noexcept override { steps.at_suspension_point(); }

  scheduler& steps;

 private:
  std::uint64_t last_in_order_ = 0;
};

/// All that a simulation owns. It is apart from the simulation so that it can be left behind with jobs that nothing can
/// end.
class test_environment final : public environment {
 public:
  test_environment(simulation& handle, options settings, std::unique_ptr<injection> cancellation);
  ~test_environment() override = default;

  dispatcher& dispatcher_for(role kind) override { return *roles_[static_cast<std::size_t>(kind) - 1]; }
  [[nodiscard]] std::vector<const dispatcher*> dispatchers() const override;
  dispatcher& add_dispatcher(std::string name, role kind);

  /// The parent of the test's own jobs.
  [[nodiscard]] scope& jobs() noexcept { return jobs_; }

  /// Throws, after ending all work, unless the work came to its end and no failure went unhandled.
  void judge(scheduler::verdict found);
  /// Cancels every job, and says whether they all ended.
  bool end_all();

  simulation& owner;
  const options given;
  const std::unique_ptr<injection> plan;
  scheduler steps;
  std::mt19937_64 choices;
  bool abandoned = false;

 private:
  struct failure_log;

  test_environment(simulation& handle, options& settings, std::unique_ptr<injection>& cancellation,
                   const std::shared_ptr<failure_log>& log);

  std::shared_ptr<failure_log> unhandled_;
  mutable std::mutex dispatchers_mutex_;
  std::deque<test_dispatcher> dispatchers_;
  std::array<dispatcher*, 3> roles_;
  owned_scope jobs_;
};

}  // namespace heddle::testing
