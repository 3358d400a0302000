#include <heddle/sync/shared_result.hpp>

#include <heddle/detail/nursery.hpp>
#include <heddle/errors.hpp>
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
  if (abandoned_) {
    // What cancelled the producer may be on its way to this waiter, which would then seem to have failed. It holds the
    // lock of the job where it began until it has marked all below.
    for (nursery* parent = current_job().core()->parent; parent != nullptr; parent = parent->host().parent) {
      const biased_mutex::guard held(parent->host().lock);
    }
    throw cancelled_error();
  }
  if (!failure_) return;
  observed_ = true;
  std::rethrow_exception(failure_);
}

}  // namespace heddle::detail
