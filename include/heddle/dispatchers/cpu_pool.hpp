#pragma once

#include <heddle/dispatcher.hpp>
#include <heddle/dispatchers/threads.hpp>

#include <cstddef>
#include <memory>
#include <string>

namespace heddle {

struct cpu_pool_options {
  /// The most workers. Zero means `usable_cpus()`.
  std::size_t threads = 0;
  /// The dispatcher's name. Its threads add "-0", "-1" and so on.
  std::string name = "heddle-cpu";
  thread_starter start_thread{};
};

/// A work-stealing pool for computing, and for socket I/O, which its workers poll for as they look for work.
///
/// No job waits behind a busy worker while another is idle. Workers start as work needs them, and an idle pool sleeps
/// without waking. If a thread cannot be made, the others do its work; with none, entering the pool throws.
class cpu_pool final : public dispatcher {
 public:
  explicit cpu_pool(cpu_pool_options options = {});
  /// Shuts down.
  ~cpu_pool() override;

  /// Runs what is queued and joins the workers. Later work is refused with `closed_error`.
  /// Call it once the jobs on the pool have ended, and not from a worker.
  void shutdown() noexcept;

  /// The most workers that it will run.
  [[nodiscard]] std::size_t size() const noexcept;

  void post(runnable& step) noexcept override;
  void admit() override;
  [[nodiscard]] poller* io_poller() override;
  [[nodiscard]] dispatcher_statistics statistics() const noexcept override;

 private:
  class engine;
  std::unique_ptr<engine> engine_;
};

}  // namespace heddle
