#pragma once

#include <heddle/biased_mutex.hpp>
#include <heddle/clock.hpp>

#include <algorithm>
#include <cstddef>
#include <thread>
#include <utility>

namespace heddle::detail {

/// Waking a thread takes tens of microseconds, far longer than a short call on a pool. So a thread that runs out of
/// work watches for more before it sleeps, but only after work has come that quickly several times running, and only
/// while nobody else wants its CPU. At light load it never does.
class adaptive_spin {
 public:
  /// Says whether work came before it was time to sleep. `glance` looks for it in memory, all the time, and `search`,
  /// which may make a system call, every microsecond or so.
  template <class Glance, class Search>
  bool wait(Glance glance, Search search) {
    if (!will_spin()) return false;
    crowded_ = false;
    for (time_point ends = never;;) {
      for (int look = 0; look < glances_between_searches; ++look) {
        if (glance()) return hit();
        cpu_relax();
      }
      if (search()) return hit();
      const time_point now = time_point::clock::now();
      if (ends == never) ends = now + longest_spin;
      if (now >= ends) return miss();
      if (!offer_cpu(now)) return false;
    }
  }

  [[nodiscard]] bool will_spin() const noexcept { return credit_ >= cost_of_miss; }

  /// Whether work comes quickly, but spinning for it would keep another thread from running.
  [[nodiscard]] bool crowded() const noexcept { return crowded_; }

  /// The thread has taken `count` steps from other threads at one go.
  void took(std::size_t count) noexcept {
    if (count != 0) streaming_ = count > 1;
  }

  /// For a thread that has run out of steps, before it looks for more. Each look takes a cache line away from those who
  /// post. So while steps come several at a time, it first lets a batch gather.
  void let_batch_gather() noexcept {
    if (!std::exchange(streaming_, false) || !will_spin()) return;
    for (int look = 0; look < glances_between_searches; ++look) cpu_relax();
  }

  /// The thread slept for `span`, until another thread gave it work or something else woke it.
  void slept(duration span, bool given_work) noexcept { waited(given_work && span < short_sleep); }

  /// The thread waited without spinning, and work came soon, or did not.
  void waited(bool work_came) noexcept { work_came ? hit() : miss(); }

 private:
  static constexpr int glances_between_searches = 64;
  static constexpr duration longest_spin = std::chrono::microseconds(50);
  static constexpr duration short_sleep = std::chrono::microseconds(150);
  static constexpr duration context_switch = std::chrono::microseconds(2);
  static constexpr int cost_of_miss = 4;
  static constexpr int most_credit = 16;
  static constexpr int most_debt = 256;

  /// Gives false if another thread took the offer. It may be the very one that would bring the work, and only a sleep
  /// makes the system look for a free CPU for this one. The longer it was kept waiting, the later it spins again.
  bool offer_cpu(time_point now) noexcept {
    std::this_thread::yield();
    const auto switches = (time_point::clock::now() - now) / context_switch;
    if (switches == 0) return true;
    credit_ = -static_cast<int>(std::min<duration::rep>(switches, most_debt));
    crowded_ = true;
    return false;
  }

  bool hit() noexcept {
    credit_ = std::min(credit_ + 1, most_credit);
    return true;
  }
  bool miss() noexcept {
    credit_ = std::max(credit_ - cost_of_miss, 0);
    crowded_ = false;
    return false;
  }

  int credit_ = 0;
  bool streaming_ = false;
  bool crowded_ = false;
};

}  // namespace heddle::detail
