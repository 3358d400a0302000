#pragma once

#include <heddle/context.hpp>
#include <heddle/dispatcher.hpp>

#include <cstddef>

namespace heddle {

/// A view of another dispatcher that runs at most so many steps at once, first come first served. It has no threads of
/// its own: `limited database(heddle::blocking, 8)` keeps eight of the blocking pool's busy at most.
///
/// It limits steps, not jobs: one that waits makes room for the next. With a limit of one, the code between two awaits
/// needs no lock. To limit whole operations, use a semaphore. The other dispatcher must outlive the view.
class limited final : public dispatcher {
 public:
  /// Throws `std::invalid_argument` if `most` is zero.
  limited(dispatcher& base, std::size_t most);
  /// A view of what `kind` stands for in the current task. Throws `std::logic_error` outside a task.
  limited(role kind, std::size_t most) : limited(resolve(kind), most) {}
  ~limited() override;

  void post(runnable& step) noexcept override;
  bool retract(runnable& step) noexcept override;

  void admit() override { base_.admit(); }
  void release() noexcept override { base_.release(); }
  [[nodiscard]] time_point now() const noexcept override { return base_.now(); }
  void start_timer(timer& alarm) override { base_.start_timer(alarm); }
  bool stop_timer(timer& alarm) noexcept override { return base_.stop_timer(alarm); }
  [[nodiscard]] poller* io_poller() override { return base_.io_poller(); }
  void on_budget_spent() noexcept override { base_.on_budget_spent(); }

 private:
  class gate;

  dispatcher& base_;
  gate* gate_;
};

}  // namespace heddle
