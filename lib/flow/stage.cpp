#include <heddle/flow/detail/stage.hpp>

#include <heddle/failure.hpp>

namespace heddle::detail {

namespace {

task<> unwind() { co_await end_as_cancelled(); }

}  // namespace

task<> stage::run(task<> upstream) {
  block region;
  region_ = &region;
  auto start = [&] { return std::move(upstream); };
  outcome<void> ended = co_await region.run(start);
  if (failure_) {
    if (ended.failed()) report_failure(ended.failure());
    std::rethrow_exception(failure_);
  }
  if (!stopped_ || ended.failed()) co_await std::move(ended);
}

task<> stage::stop() {
  stopped_ = true;
  region_->cancel();
  return unwind();
}

task<> stage::stop_after(delivery last) {
  if (last) co_await *last;
  co_await stop();
}

task<> stage::fail() {
  failure_ = std::current_exception();
  return stop();
}

}  // namespace heddle::detail
