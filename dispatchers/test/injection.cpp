#include "injection.hpp"

#include <heddle/job_tree.hpp>

#include <array>
#include <utility>

namespace heddle::testing {

bool is_cancellation(const std::exception_ptr& error) noexcept {
  try {
    std::rethrow_exception(error);
  } catch (const cancelled_error&) {
    return true;
  } catch (...) {
    return false;
  }
}

void injection::aim(scope& test, const job& root) noexcept {
  test_ = &test;
  root_ = &root;
}

void injection::at_point() noexcept {
  if (++points_ != point()) return;
  victim_ = current_job();
  if (when() == moment::starting) cancel();
}

void injection::between_steps() noexcept {
  if (victim_ == job()) return;
  if (when() == moment::waiting || victim_.state() != job_state::suspended) cancel();
}

void injection::cancel() noexcept {
  const job victim = std::exchange(victim_, {});
  const job_info info = list_jobs(victim).front();
  victim_name_ = info.name.empty() ? info.function() : info.name;
  tree_ = describe_jobs(*root_);
  done_ = true;
  aims_at_one_job(run_) ? victim.cancel() : test_->cancel_children();
}

bool injection::would_excuse_stall() const noexcept { return done_ && aims_at_one_job(run_) && !others_must_finish_; }

bool injection::excuse_stall() noexcept {
  if (!would_excuse_stall()) return false;
  others_must_finish_ = true;
  test_->cancel_children();
  return true;
}

std::string injection::describe() const {
  if (!done_) return "Nothing had been cancelled.\n";
  constexpr std::array moments{"while it waited", "before the operation started", "just after the operation completed"};
  return std::string(aims_at_one_job(run_) ? "One job" : "The whole test") + " was cancelled at suspension point " +
         std::to_string(point()) + ", " + moments[static_cast<std::size_t>(when())] + ", in " + victim_name_ +
         ". The jobs then:\n" + tree_;
}

}  // namespace heddle::testing
