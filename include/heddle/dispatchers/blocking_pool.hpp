#pragma once

#include <heddle/dispatcher.hpp>
#include <heddle/dispatchers/threads.hpp>

#include <chrono>
#include <cstddef>
#include <memory>
#include <string>

namespace heddle {

struct blocking_pool_options {
  /// The most threads. Zero means the larger of 64 and `usable_cpus()`.
  std::size_t threads = 0;
  /// How long a thread stays without work before it retires.
  duration keep_alive = std::chrono::seconds(60);
  /// The dispatcher's name. Its threads add "-0", "-1" and so on.
  std::string name = "heddle-block";
  thread_starter start_thread{};
};

/// A pool for calls that block. It gives each a thread, up to its limit, and beyond that serves them in order.
///
/// If a thread cannot be made, a call waits for one of the others; with none, entering the pool throws. A call that is
/// cancelled while it waits leaves at once and never runs. One that has started is waited for.
class blocking_pool : public dispatcher {
 public:
  explicit blocking_pool(blocking_pool_options options = {});
  /// Shuts down.
  ~blocking_pool() override;

  /// Refuses new work with `closed_error`, waits for the work that it has taken, and joins the threads.
  /// Not to be called from one of them.
  void shutdown() noexcept;

  /// The most threads that it will run. `statistics` says how many it has now.
  [[nodiscard]] std::size_t size() const noexcept;

  void post(runnable& step) noexcept final;
  void admit() final;
  void release() noexcept final;
  bool retract(runnable& step) noexcept final;
  [[nodiscard]] dispatcher_statistics statistics() const noexcept final;

 protected:
  blocking_pool(blocking_pool_options options, dispatcher_traits traits);

 private:
  class engine;
  std::unique_ptr<engine> engine_;
};

/// One thread, called `name`, for a library that must always be used from the same one. Its steps may block, and run in
/// the order posted. The thread starts when first needed, and stays until the dispatcher shuts down.
class single_thread final : public blocking_pool {
 public:
  explicit single_thread(std::string name, thread_starter start_thread = {});
};

}  // namespace heddle
