#pragma once

#include <heddle/detail/nursery.hpp>
#include <heddle/spare_work.hpp>

#include <cstddef>
#include <cstdint>
#include <source_location>

namespace heddle::detail {

/// The machinery of `when_all`: a numbered run of children, which the job calls one after another as if they were plain
/// awaits. A child becomes part of another job, a helper, only when that pays: when an earlier one has to wait, or an
/// idle worker steals it. So fork-join costs no job, no queue and no atomic operation, and its memory follows its
/// depth.
///
/// A helper has a fork of its own for its share. All helpers are children of the first fork, the `group`.
class fork : public nursery {
 public:
  /// Goes on with the children, once the one that had to wait has ended.
  void resume() noexcept;
  /// The present child failed, leaving its exception on the thread, or was cancelled.
  void child_broke(run_state how, std::source_location function) noexcept;

  /// Hands every child that `job` has not started to helpers, since it is about to wait.
  static void spill(job_core& job) noexcept;
  /// Whether `job` has yet to start runners of a race, which must not wait for the end of the one that it is in.
  static bool holds_back_runners(job_core& job) noexcept;
  /// Hands half of the oldest such children of `job`, which runs on another thread, to a helper.
  static bool steal_from(job_core& job, thread_state& self) noexcept;

  /// The frame that awaits the fork. Null in a helper.
  [[nodiscard]] frame* awaiting() const noexcept { return awaiting_; }

 protected:
  fork(fork* group, frame* awaiting, std::size_t first, std::size_t end) noexcept
      : nursery(block_kind::fork), group_(group), awaiting_(awaiting), next_(first), end_(end) {}
  ~fork() = default;

  /// The frame of a child, released to `job`. Called on the group, from any thread, once for each index.
  virtual frame& child(std::size_t index, job_core& job) = 0;

  /// Runs children until one has to wait, and says whether the fork has ended with `awaiting` free to go on.
  /// `make` is `child`, as a parameter so that the usual path can inline it.
  template <bool Entering, class Make>
  bool drive(job_core& job, Make make) noexcept {
    thread_state& self = *job.thread;
    progress made = run_next<Entering>(job, self, make);
    while (made == progress::goes_on) made = run_next<false>(job, self, make);
    return made == progress::ended;
  }

 private:
  class helper;
  friend struct debugger_layout;

  enum class progress : std::uint8_t { goes_on, ended, waits };

  template <bool Entering, class Make>
  [[gnu::always_inline]] progress run_next(job_core& job, thread_state& self, Make& make) noexcept {
    biased_mutex::guard held(job.lock, self);
    if constexpr (Entering) push(job);
    const std::size_t index = Entering ? 0 : next_;
    const std::size_t end = end_;
    if (index == end && children.empty() && !state().cancelled) {
      pop();
      job.top = awaiting_;
      return progress::ended;
    }
    if (index == end || state().cancelled || job.budget < (Entering ? 1 : 0)) [[unlikely]] {
      held.unlock();
      return pause(job) ? progress::ended : progress::waits;
    }
    next_ = index + 1;
    held.unlock();

    --job.budget;
    if (index + 1 != end) {
      job.forked = true;
      if (self.spare != nullptr) self.spare->offer(job, self);
    }
    try {
      job.enter(make(index));
    } catch (...) {
      job.top = nullptr;
      job.fail();
    }
    return job.top == nullptr && job.next_step == step::proceed ? progress::goes_on : progress::waits;
  }

  bool pause(job_core& job) noexcept;
  void scatter(job_core& job) noexcept;
  /// Launches a helper for the last `count` children, and unlocks `held`, the job's lock.
  void hand_over(std::size_t count, biased_mutex::guard& held, thread_state& self);

  fork* group_;
  frame* awaiting_;
  // The children from `next_` up to `end_` are not started. Both are under the job's lock.
  std::size_t next_;
  std::size_t end_;
  bool spilled_ = false;  // Nothing is left to hand over, here or further out.
};

}  // namespace heddle::detail
