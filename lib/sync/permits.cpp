#include <heddle/sync/detail/permits.hpp>

#include <heddle/failure.hpp>
#include <heddle/sync/semaphore.hpp>

#include <limits>
#include <stdexcept>
#include <string>

namespace heddle {

void semaphore::throw_negative() { throw std::invalid_argument("heddle: a number of permits must be 0 or more"); }

namespace detail {

permits::~permits() {
  const biased_mutex::guard held(lock_);
  waiters_.expect_empty(name_);
}

bool permits::try_take(std::ptrdiff_t count) noexcept {
  const biased_mutex::guard held(lock_);
  return take_locked(count);
}

void permits::add(std::ptrdiff_t count) {
  biased_mutex::guard held(lock_);
  if (count > std::numeric_limits<std::ptrdiff_t>::max() - total_) {
    throw std::overflow_error("heddle: the semaphore cannot count that many permits: release fewer");
  }
  total_ += count;
  free_ += count;
  serve_and_unlock(held);
}

void permits::use_up(std::ptrdiff_t count) noexcept {
  const biased_mutex::guard held(lock_);
  total_ -= count;
}

std::ptrdiff_t permits::available() const noexcept {
  const biased_mutex::guard held(lock_);
  return free_;
}

void permits::expect_back(std::ptrdiff_t count) const noexcept {
  if (available() == count) return;
  stop_program(std::string("heddle: ") + name_ +
               " was destroyed while it is in use: declare it outside the scope that uses it, or with s.make");
}

void permits::serve_and_unlock(biased_mutex::guard& held) noexcept {
  wake_list woken;
  while (auto* next = static_cast<permit_wait*>(waiters_.first(woken))) {
    if (next->count_ > free_) break;
    free_ -= next->count_;
    woken.serve(*next);
  }
  held.unlock();
}

void permit_wait::start() noexcept {
  auto held = hold(source_->lock_);
  if (!source_->take_locked(count_)) return source_->waiters_.push(*this);
  held.unlock();
  complete();
}

bool permit_wait::cancel() noexcept {
  auto held = hold(source_->lock_);
  if (!withdraw()) return false;
  // This may have been a large request, with smaller ones behind it.
  source_->serve_and_unlock(held);
  return true;
}

}  // namespace detail
}  // namespace heddle
