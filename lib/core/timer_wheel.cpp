#include <heddle/timer_wheel.hpp>

#include <algorithm>
#include <bit>

namespace heddle {

namespace {

using tick_length = std::chrono::milliseconds;

// The last tick whose time can be represented.
constexpr auto last_tick = static_cast<std::uint64_t>(std::chrono::floor<tick_length>(duration::max()).count());

std::uint64_t ticks_before(time_point moment) noexcept {
  return static_cast<std::uint64_t>(std::max(moment.time_since_epoch(), duration::zero()) / tick_length(1));
}

std::uint64_t tick_of(time_point deadline) noexcept {
  return deadline <= time_point() ? 0 : std::min(ticks_before(deadline - duration(1)) + 1, last_tick);
}

}  // namespace

void timer_wheel::add(timer& alarm) noexcept {
  const std::uint64_t tick = tick_of(alarm.deadline);
  if (tick <= tick_) return overdue_.push_back(alarm);
  const auto height = static_cast<unsigned>(std::bit_width(tick ^ tick_) - 1) / slot_bits;
  const std::uint64_t slot = (tick >> (height * slot_bits)) % (1U << slot_bits);
  levels_[height].occupied |= std::uint64_t{1} << slot;
  levels_[height].slots[slot].push_back(alarm);
}

timer_wheel::slot_ref timer_wheel::earliest() noexcept {
  if (!overdue_.empty()) return {&overdue_, tick_};
  unsigned shift = 0;
  for (level& row : levels_) {
    for (; row.occupied != 0; row.occupied &= row.occupied - 1) {
      const auto slot = static_cast<std::uint64_t>(std::countr_zero(row.occupied));
      if (row.slots[slot].empty()) continue;
      return {&row.slots[slot], (tick_ >> (shift + slot_bits) << (shift + slot_bits)) | slot << shift};
    }
    shift += slot_bits;
  }
  return {nullptr, 0};
}

time_point timer_wheel::next_due() noexcept {
  const slot_ref next = earliest();
  return next.timers != nullptr ? time_point(tick_length(next.tick)) : never;
}

void timer_wheel::collect(time_point now, intrusive_list<timer>& due) noexcept {
  const std::uint64_t reached = ticks_before(now);
  for (slot_ref next = earliest(); next.timers != nullptr && next.tick <= reached; next = earliest()) {
    tick_ = next.tick;
    if (next.timers == &overdue_) {
      due.splice_back(overdue_);
    } else {
      // Each moves to a lower level, or is overdue.
      while (timer* alarm = next.timers->pop_front()) add(*alarm);
    }
  }
  tick_ = std::max(tick_, reached);
}

}  // namespace heddle
