#pragma once

#include <heddle/dispatcher.hpp>
#include <heddle/suspension.hpp>

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>

namespace heddle {

class loop_observer;
class stall_watch;

/// The time of an event loop, where that is not the steady clock's.
class loop_clock {
 public:
  /// Called from any thread.
  [[nodiscard]] virtual time_point now() const noexcept = 0;

  /// The loop has nothing to do until `deadline`, which may be `never`. Give true if the clock has moved on, so that
  /// the loop should look again, and false to have it sleep until something is posted or I/O is ready.
  virtual bool idle_until(time_point deadline) noexcept = 0;

 protected:
  loop_clock() = default;
  loop_clock(const loop_clock&) = default;
  loop_clock& operator=(const loop_clock&) = default;
  ~loop_clock() = default;
};

/// Starts at zero and jumps to the next timer whenever its loop is idle. It does not wait for other threads.
class virtual_clock final : public loop_clock {
 public:
  [[nodiscard]] time_point now() const noexcept override { return now_; }
  bool idle_until(time_point deadline) noexcept override {
    if (deadline != never) now_ = deadline;
    return deadline != never;
  }

 private:
  std::atomic<time_point> now_{};
};

/// The parts of a turn, in order, and the two queues that are drained after every callback and step.
enum class loop_phase : std::uint8_t { timers, pending, poll, check, close, next_tick, microtask };

/// One thread's dispatcher, with Node's order of work. Any thread may post to it.
class event_loop final : public dispatcher {
 public:
  /// `clock`, if given, must outlive the loop.
  explicit event_loop(std::string name = "loop", loop_clock* clock = nullptr);
  ~event_loop() override;

  /// The loop that the calling thread runs, or null.
  [[nodiscard]] static event_loop* current() noexcept;

  /// Takes turns on the calling thread until `stop`. Throws `std::logic_error` inside a task or another loop.
  /// `stalls`, if given, warns of steps that take too long.
  void run(stall_watch* stalls = nullptr);

  /// Makes the present or next `run` return at the end of its turn. Callable from any thread.
  void stop() noexcept;

  /// Refuses new work with `closed_error`, for a loop that will not run again. Callable from any thread.
  void close() noexcept { closed_ = true; }

  /// Has `observer` told of phases and queues, or with null, nobody. Gives the one before. Call it on the loop's
  /// thread.
  loop_observer* set_observer(loop_observer* observer) noexcept;

  void post(runnable& step) noexcept override;
  void admit() override;
  [[nodiscard]] time_point now() const noexcept override;
  void start_timer(timer& alarm) override;
  bool stop_timer(timer& alarm) noexcept override;
  [[nodiscard]] poller* io_poller() override;
  [[nodiscard]] dispatcher_statistics statistics() const noexcept override;

  /// Waits for a phase of the current task's loop: see `reach_phase`.
  class phase_wait final : public suspension, public list_node<phase_wait>, private timer {
   public:
    explicit phase_wait(loop_phase phase, duration delay = {}) noexcept : delay_(delay), phase_(phase) {}

    void start();
    bool cancel() noexcept override;
    [[nodiscard]] const char* what() const noexcept override;
    void fire() noexcept override;

   private:
    friend event_loop;

    duration delay_;
    loop_phase phase_;
  };

 private:
  class engine;
  std::unique_ptr<engine> engine_;
  std::atomic<bool> closed_{false};
};

/// Resumes the task inside that phase of its event loop: the next one, if the loop is in it now. If cancelled, it ends
/// at once. Throws `std::logic_error` on another kind of dispatcher.
[[nodiscard]] inline event_loop::phase_wait reach_phase(loop_phase phase) noexcept {
  return event_loop::phase_wait(phase);
}

}  // namespace heddle
