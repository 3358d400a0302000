#include <heddle/timer_wheel.hpp>

#include <doctest/doctest.h>

#include <algorithm>
#include <deque>
#include <random>
#include <vector>

using namespace std::chrono_literals;

namespace {

struct numbered final : heddle::timer {
  void fire() noexcept override {}
};

}  // namespace

TEST_CASE("timers come due at their millisecond, never before, and equal ones in the order set") {
  for (unsigned seed = 0; seed < 20; ++seed) {
    CAPTURE(seed);
    std::mt19937_64 random(seed);
    auto span = [&] { return heddle::duration(random() % (std::uint64_t{1} << (18 + random() % 30))); };
    auto tick = [](const heddle::timer* alarm) {
      return std::chrono::ceil<std::chrono::milliseconds>(alarm->deadline);
    };
    auto earlier = [&](const heddle::timer* a, const heddle::timer* b) { return tick(a) < tick(b); };

    heddle::timer_wheel wheel;
    std::deque<numbered> timers;
    std::vector<heddle::timer*> expected;
    heddle::time_point now{span()};
    for (int round = 0; round < 300; ++round) {
      for (int i = 0; i < 3; ++i) {
        numbered& added = timers.emplace_back();
        added.deadline =
            expected.empty() || i != 0 ? now + 1ms + span() : expected[random() % expected.size()]->deadline;
        wheel.add(added);
        expected.insert(std::upper_bound(expected.begin(), expected.end(), &added, earlier), &added);
      }
      const auto removed = expected.begin() + static_cast<std::ptrdiff_t>(random() % expected.size());
      REQUIRE(heddle::timer_wheel::remove(**removed));
      expected.erase(removed);
      REQUIRE(wheel.next_due() <= tick(expected.front()));

      now += span();
      heddle::intrusive_list<heddle::timer> due;
      wheel.collect(now, due);
      for (; !expected.empty() && tick(expected.front()) <= now; expected.erase(expected.begin())) {
        REQUIRE(due.pop_front() == expected.front());
      }
      REQUIRE(due.empty());
    }
  }
}
