#pragma once

#include <heddle/scope.hpp>

#include <cstddef>
#include <cstdint>
#include <string>

namespace heddle::testing {

/// Whether `error` is a `cancelled_error`.
[[nodiscard]] bool is_cancellation(const std::exception_ptr& error) noexcept;

/// The cancellation of one run: where it is to happen, and what came of it.
class injection {
 public:
  /// Runs are numbered from one, with this many to a point: three moments for each of two targets.
  static constexpr std::size_t runs_per_point = 6;

  /// Run zero cancels nothing, and only counts the points.
  injection(std::size_t run, bool others_must_finish) noexcept : run_(run), others_must_finish_(others_must_finish) {}

  [[nodiscard]] static bool aims_at_one_job(std::size_t run) noexcept { return (run - 1) % runs_per_point >= 3; }

  /// `test` holds the jobs that make up the whole test.
  void aim(scope& test, const job& root) noexcept;

  /// The running job is at an operation that can wait.
  void at_point() noexcept;
  void between_steps() noexcept;

  /// The test cannot end. Cancels all of it, and gives true, if the loss of one job excuses that.
  bool excuse_stall() noexcept;
  [[nodiscard]] bool would_excuse_stall() const noexcept;

  [[nodiscard]] std::size_t run() const noexcept { return run_; }
  [[nodiscard]] std::size_t points() const noexcept { return points_; }
  [[nodiscard]] bool done() const noexcept { return done_; }

  /// What was cancelled, when, and the jobs as they were then.
  [[nodiscard]] std::string describe() const;

 private:
  enum class moment : std::uint8_t { waiting, starting, completed };

  [[nodiscard]] moment when() const noexcept { return static_cast<moment>((run_ - 1) % 3); }
  [[nodiscard]] std::size_t point() const noexcept { return (run_ + runs_per_point - 1) / runs_per_point; }
  void cancel() noexcept;

  std::size_t run_;
  bool others_must_finish_;
  scope* test_ = nullptr;
  const job* root_ = nullptr;
  std::size_t points_ = 0;
  job victim_;
  bool done_ = false;
  std::string victim_name_;
  std::string tree_;
};

}  // namespace heddle::testing
