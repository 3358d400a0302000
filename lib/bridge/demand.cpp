#include <heddle/bridge/detail/demand.hpp>

#include <heddle/bridge/callback_flow.hpp>
#include <heddle/errors.hpp>
#include <heddle/failure.hpp>

#include <stdexcept>

namespace heddle::detail {

namespace {

/// Reports a failure that has no subscriber left to hear of it. The job's own cancellation is none.
void report_unheard(const std::exception_ptr& failure) noexcept {
  if (!failure) return;
  try {
    std::rethrow_exception(failure);
  } catch (const cancelled_error&) {  // NOLINT(bugprone-empty-catch)
  } catch (...) {
    report_failure(failure);
  }
}

}  // namespace

void demand::request(std::int64_t count) noexcept {
  if (count <= 0) {
    stop(status::bad_request);
    return;
  }
  std::int64_t before = wanted_.load();
  while (!wanted_.compare_exchange_weak(before, count > unbounded - before ? unbounded : before + count)) {
  }
  if (before == 0) static_cast<void>(more_.try_send({}));
}

void demand::attach(job producer) noexcept {
  {
    const std::lock_guard held(mutex_);
    if (!stopped()) {
      producer_ = std::move(producer);
      return;
    }
  }
  producer.cancel();
}

demand::status demand::stop(status why) noexcept {
  status before = status::open;
  if (!status_.compare_exchange_strong(before, why)) return before;
  job producer;
  {
    const std::lock_guard held(mutex_);
    producer = std::move(producer_);
  }
  if (why != status::finished) producer.cancel();
  return status::open;
}

bool demand::try_take() noexcept {
  if (stopped()) return false;
  const std::int64_t left = wanted_.load();
  if (left != 0 && left != unbounded) wanted_.fetch_sub(1);
  return left != 0;
}

task<> demand::take() {
  while (!try_take()) co_await more_.receive();
}

void demand::subscriber_threw() noexcept {
  report_failure(std::current_exception());
  cancel();
}

void demand::finish(any_subscriber& to, std::exception_ptr failure) noexcept {
  const status before = stop(status::finished);
  if (before != status::open) report_unheard(failure);
  if (before == status::cancelled) return;
  try {
    if (before == status::bad_request) {
      failure = std::make_exception_ptr(
          std::invalid_argument("heddle: a request for zero or fewer items is illegal: request 1 or more"));
    }
    failure ? to.on_error(std::move(failure)) : to.on_complete();
  } catch (...) {
    report_failure(std::current_exception());
  }
}

void upstream_link::subscribed(std::shared_ptr<subscription> offered) {
  if (!offered) throw std::invalid_argument("heddle: on_subscribe was given a null subscription");
  if (has_arrived_.exchange(true) || !arrival_.try_send(offered)) offered->cancel();
}

void upstream_link::ended() noexcept {
  ended_.store(true, std::memory_order_release);
  arrival_.close();
}

std::exception_ptr upstream_link::ended_with(std::exception_ptr error) noexcept {
  ended();
  return error ? error : std::make_exception_ptr(std::invalid_argument("heddle: on_error was given no exception"));
}

task<> upstream_link::open() {
  held_ = (co_await arrival_.receive()).value_or(nullptr);
  if (live()) held_->request(prefetch_);
}

void upstream_link::took_one() noexcept {
  // Asking again before the buffer runs dry keeps a distant publisher busy.
  if (++taken_ < prefetch_ - prefetch_ / 4) return;
  const std::int64_t room = std::exchange(taken_, 0);
  if (live()) held_->request(room);
}

void upstream_link::leave() noexcept {
  arrival_.close();
  if (!held_) held_ = arrival_.try_receive().value_or(nullptr);
  if (live()) held_->cancel();
  held_.reset();
}

std::exception_ptr publisher_overran() {
  return std::make_exception_ptr(flow_overflow(
      "heddle: a publisher sent more items than were requested: if it cannot wait, use callback_flow for it"));
}

}  // namespace heddle::detail
