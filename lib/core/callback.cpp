#include <heddle/callback.hpp>

namespace heddle::detail {

void callback_state::fail(std::exception_ptr error) noexcept {
  if (waiting_->cancel_requested()) return waiting_->complete_cancelled();
  failure_ = std::move(error);
  waiting_->complete();
}

void callback_state::rethrow_failure() {
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  throw dropped_continuation();
}

void callback_state::drop_copy() noexcept {
  std::uint32_t owners = owners_.load(std::memory_order_acquire);
  // The last copy settles the wait before it lets go, which keeps this object alive meanwhile.
  while (owners > the_wait + one_copy) {
    if (owners_.compare_exchange_weak(owners, owners - one_copy, std::memory_order_acq_rel)) return;
  }
  if (claim()) fail(nullptr);
  if (owners == one_copy || owners_.fetch_sub(one_copy, std::memory_order_acq_rel) == one_copy) delete this;
}

void callback_state::drop_wait() noexcept {
  if (owners_.load(std::memory_order_acquire) == the_wait ||
      owners_.fetch_sub(the_wait, std::memory_order_acq_rel) == the_wait) {
    delete this;
  }
}

}  // namespace heddle::detail
