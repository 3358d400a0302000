#include <heddle/time.hpp>

#include <algorithm>

namespace heddle {

time_point now() noexcept {
  const dispatcher* where = current_dispatcher();
  return where != nullptr ? where->now() : time_point::clock::now();
}

timeout_block::timeout_block(duration limit) : block(detail::block_kind::plain) {
  detail::job_core& host = running_job();
  const time_point current = host.ambient->where->now();
  open(host, current, time_after(current, limit));
}

timeout_block::timeout_block(time_point expiry) : block(detail::block_kind::plain) {
  detail::job_core& host = running_job();
  open(host, host.ambient->where->now(), expiry);
}

void timeout_block::open(detail::job_core& host, time_point current, time_point expiry) {
  inside_ = *host.ambient;
  inside_.deadline = std::min(inside_.deadline, expiry);
  enter(host, &inside_);
  if (expiry <= current) {
    cancel();
  } else if (expiry != never) {
    deadline = expiry;
    inside_.where->start_timer(*this);
    started_ = true;
  }
}

timeout_block::~timeout_block() {
  if (started_) inside_.where->stop_timer(*this);
}

namespace detail {

void sleep_base::start_relative() {
  const duration span = deadline.time_since_epoch();
  if (span == duration::zero()) return complete_after_yield();
  deadline = time_after(job_dispatcher().now(), span);
  if (deadline != never) job_dispatcher().start_timer(*this);
}

void sleep_base::start_absolute() {
  if (deadline <= job_dispatcher().now()) return complete_after_yield();
  if (deadline != never) job_dispatcher().start_timer(*this);
}

bool sleep_base::cancel() noexcept { return deadline == never || job_dispatcher().stop_timer(*this); }

// A timeout that was due earlier may have fired in the same batch.
void sleep_base::fire() noexcept { cancel_requested() ? complete_cancelled() : complete(); }

}  // namespace detail
}  // namespace heddle
