#pragma once

#include <heddle/block.hpp>
#include <heddle/dispatchers/threads.hpp>
#include <heddle/environment.hpp>

#include <chrono>
#include <concepts>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <utility>

namespace heddle {

class event_loop;
class loop_clock;
class loop_group;

struct runtime_options {
  /// Takes the failures that no task can receive. By default they are logged.
  error_handler on_error{};
  /// The size of the group of loops, and of the CPU pool. Zero means one for each CPU that the process may use.
  std::size_t loops = 0;
  std::size_t cpu_threads = 0;
  /// The most threads in the blocking pool. Zero means the larger of 64 and the number of CPUs.
  std::size_t blocking_threads = 0;
  /// How long shutdown waits before it logs the jobs that hold it up. It goes on waiting.
  duration shutdown_warning = std::chrono::seconds(10);
  /// A step that holds one of the loops for this long is logged: see `stall_watch`. `duration::max()` turns that off.
  duration stall_warning = std::chrono::milliseconds(100);
  /// Replaces the clock of the loop that `run` uses. It must outlive the runtime.
  loop_clock* clock = nullptr;
  /// Makes the threads of the loops and the pools.
  thread_starter start_thread{};
};

/// Event loops, a CPU pool and a blocking pool, and the root of the jobs on them.
/// It starts no thread until one is needed, and several can share a process.
class runtime final : public environment {
 public:
  explicit runtime(runtime_options options = {});
  /// Shuts down.
  ~runtime() override;

  /// The current task's, or null if there is none or a test stands in for it.
  [[nodiscard]] static runtime* current() noexcept;

  /// Runs `fn()` on an event loop on the calling thread, and gives its result or throws its failure. If the runtime is
  /// shut down meanwhile, it throws `cancelled_error`. Inside a task it throws `std::logic_error`.
  ///
  /// It may be called again, and from several threads at once, each of which gets a loop. Jobs of an `owned_scope` that
  /// stay on such a loop pause when `run` returns, until the next `run` or shutdown.
  template <std::invocable F>
  call_result_t<F> run(F fn) {
    std::optional<outcome<call_result_t<F>>> ended;
    run_main([&]() -> task<> {
      block main;
      auto begin = [&] { return heddle::naming_job(heddle::invoke_task(fn)); };
      ended.emplace(co_await main.run(begin));
    });
    if (!ended || !ended->completed()) throw_unfinished(ended ? ended->failure() : nullptr);
    if constexpr (!std::is_void_v<call_result_t<F>>) return static_cast<call_result_t<F>&&>(ended->value());
  }

  /// Cancels every job, waits for their clean-up, and joins the threads. Later work is refused with `closed_error`.
  /// Inside a task it throws `std::logic_error`: there, cancel `root()`. Any thread may call it, and several at once.
  void shutdown();

  /// The group of loops, each of which starts its thread when first asked for.
  [[nodiscard]] loop_group& loops() noexcept;
  [[nodiscard]] std::size_t loop_count() const noexcept;
  [[nodiscard]] event_loop& loop_at(std::size_t index);

  dispatcher& dispatcher_for(role kind) override;
  [[nodiscard]] std::vector<const dispatcher*> dispatchers() const override;

 private:
  class parts;

  void run_main(std::function<task<>()> main);
  [[noreturn]] static void throw_unfinished(const std::exception_ptr& failure);

  std::unique_ptr<parts> parts_;
};

/// Runs `fn()` in a runtime of its own, on an event loop on the calling thread. Gives its result or throws its failure,
/// once everything else in that runtime has been cancelled and has ended.
template <std::invocable F>
call_result_t<F> run(runtime_options options, F fn) {
  return runtime(std::move(options)).run(std::move(fn));
}

template <std::invocable F>
call_result_t<F> run(F fn) {
  return heddle::run(runtime_options{}, std::move(fn));
}

}  // namespace heddle
