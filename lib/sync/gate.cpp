#include <heddle/sync/detail/gate.hpp>

#include <heddle/sync/latch.hpp>

#include <stdexcept>

namespace heddle {

latch::latch(std::ptrdiff_t count) : gate_(count, "a latch") {
  if (count < 0) throw std::invalid_argument("heddle: a latch's count must be 0 or more");
}

void latch::count_down(std::ptrdiff_t steps) {
  if (steps < 0 || !gate_.count_down(steps)) {
    throw std::invalid_argument("heddle: a latch counts down to zero and no further: make it with the full count");
  }
}

namespace detail {

gate::~gate() {
  const biased_mutex::guard held(lock_);
  waiters_.expect_empty(name_);
}

bool gate::count_down(std::ptrdiff_t steps) noexcept {
  wake_list woken;
  const biased_mutex::guard held(lock_);
  if (steps > count_) return false;
  count_ -= steps;
  if (count_ == 0) waiters_.serve_all(woken);
  return true;
}

void gate::reset(std::ptrdiff_t count) noexcept {
  const biased_mutex::guard held(lock_);
  count_ = count;
}

std::ptrdiff_t gate::count() const noexcept {
  const biased_mutex::guard held(lock_);
  return count_;
}

void gate_wait::start() noexcept {
  auto held = hold(gate_->lock_);
  if (gate_->count_ != 0) return gate_->waiters_.push(*this);
  held.unlock();
  complete();
}

bool gate_wait::cancel() noexcept {
  const auto held = hold(gate_->lock_);
  return withdraw();
}

}  // namespace detail
}  // namespace heddle
