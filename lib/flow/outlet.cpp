#include <heddle/flow/emitter.hpp>

#include <heddle/scope.hpp>
#include <heddle/sync/mutex.hpp>

#include <stdexcept>

namespace heddle::detail {

struct outlet::relay_point {
  scope& couriers;
  mutex turn{};
};

task<> outlet::run(task<> producer) {
  return with_scope([this, producer = std::move(producer)](scope& couriers) mutable -> task<> {
    relay_point point{couriers};
    block region;
    relay_ = &point;
    home_ = &region;
    co_await producer;
  });
}

task<> outlet::relay(task<> handover) {
  if (!home_->holds_current_task()) {
    throw std::logic_error(
        "heddle: this emitter belongs to another task's flow: emit from the producer or from jobs that it launches in "
        "a scope of its own, or feed the flow through a channel");
  }
  const auto turn = co_await relay_->turn.lock();
  const job courier = relay_->couriers.launch([&handover] { return std::move(handover); });
  {
    // The collector has the item now. Only its own cancellation, which reaches the courier, may cut that short.
    const shield_block shield;
    co_await courier.join();
  }
  if (courier.state() == job_state::completed) co_return;
  home_->cancel();
  throw cancelled_error();
}

}  // namespace heddle::detail
