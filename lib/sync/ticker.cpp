#include <heddle/sync/ticker.hpp>

#include <heddle/time.hpp>

#include <stdexcept>

namespace heddle {

void ticker::reset() {
  if (period_ == duration::zero()) throw std::invalid_argument("heddle: a ticker's period must be more than zero");
  due_ = time_after(now(), period_);
}

task<std::int64_t> ticker::next() {
  // Another task may have called `reset` meanwhile.
  do {
    co_await sleep_until(due_);
  } while (now() < due_);
  const std::int64_t missed = (now() - due_) / period_;
  due_ = time_after(due_ + missed * period_, period_);
  co_return missed + 1;
}

}  // namespace heddle
