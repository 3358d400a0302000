#include <heddle/sync/shared_result.hpp>

#include <heddle/failure.hpp>
#include <heddle/job.hpp>

namespace heddle::detail {

shared_outcome::~shared_outcome() {
  if (failure_ && !observed_) report_failure(failure_);
}

void shared_outcome::publish(std::exception_ptr failure) noexcept {
  failure_ = std::move(failure);
  settled.set();
}

void shared_outcome::abandon() noexcept {
  if (!claim()) return;
  abandoned_ = true;
  settled.set();
}

void shared_outcome::check() {
  if (abandoned_) throw_awaited_was_cancelled();
  if (!failure_) return;
  observed_ = true;
  std::rethrow_exception(failure_);
}

}  // namespace heddle::detail
