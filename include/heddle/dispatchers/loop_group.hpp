#pragma once

#include <heddle/dispatchers/event_loop.hpp>
#include <heddle/dispatchers/threads.hpp>

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

namespace heddle {

struct loop_group_options {
  /// How many loops. Zero means `usable_cpus()`.
  std::size_t loops = 0;
  /// The loops, and their threads, add "-0", "-1" and so on.
  std::string name = "heddle-loop";
  thread_starter start_thread{};
  /// Warns of steps that take too long. It must outlive the group.
  stall_watch* stalls = nullptr;
};

/// Event loops with a thread each, which starts when its loop is first asked for. Callable from any thread.
class loop_group {
 public:
  explicit loop_group(loop_group_options options = {});
  loop_group(const loop_group&) = delete;
  loop_group& operator=(const loop_group&) = delete;
  /// Shuts down.
  ~loop_group();

  [[nodiscard]] std::size_t size() const noexcept;

  /// Throws `std::out_of_range` for a bad index, `std::system_error` if the thread cannot be made, and `closed_error`
  /// after shutdown.
  [[nodiscard]] event_loop& at(std::size_t index);

  /// Each loop in turn, to spread work. Throws as `at` does.
  [[nodiscard]] event_loop& next();

  /// The loops that are running now.
  [[nodiscard]] std::vector<event_loop*> started() const;

  /// Joins the threads. Later work is refused with `closed_error`.
  /// Call it once the jobs on the loops have ended, and not from one of them.
  void shutdown() noexcept;

 private:
  struct members;
  std::unique_ptr<members> members_;
};

}  // namespace heddle
