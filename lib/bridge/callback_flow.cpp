#include <heddle/bridge/callback_flow.hpp>

#include <string>

namespace heddle {

dropped_feed::dropped_feed()
    : std::runtime_error(
          "heddle: every copy of a flow_feed was destroyed while its flow was open: keep one for as long as items can "
          "come, and call close() after the last") {}

overflow detail::feed_policy(const callback_flow_options& options) {
  at_least(1, options.capacity, "the capacity of a callback_flow");
  if (options.overflow == feed_overflow::fail) return overflow::wait;
  return options.overflow == feed_overflow::drop_oldest ? overflow::drop_oldest : overflow::drop_newest;
}

std::exception_ptr detail::feed_overflowed(std::size_t capacity) {
  return std::make_exception_ptr(
      flow_overflow("heddle: a callback ran more than " + std::to_string(capacity) +
                    " items ahead of its collector: collect faster, raise the capacity, or choose a dropping policy"));
}

}  // namespace heddle
