#pragma once

#include <heddle/dispatcher.hpp>
#include <heddle/job.hpp>

#include <concepts>

/// Calls `turn`, which runs the loop that `host` is on once and may sleep in it, until `awaited` has ended.
/// Unlike `foreign_loop::drain` this serves the loop's own callbacks, which even a cancelled task may be waiting for.
void turn_until_ended(heddle::dispatcher& host, const heddle::job& awaited, std::invocable auto turn) {
  // The job may end on another thread, so the news comes as a step, which wakes the loop.
  struct ending final : heddle::job_listener, heddle::runnable {
    explicit ending(heddle::dispatcher& of) noexcept : woken(of) {}
    void job_ended() noexcept override { woken.post(*this); }
    void run() noexcept override { seen = true; }

    heddle::dispatcher& woken;
    bool seen = false;
  };

  ending end(host);
  if (!awaited.listen(end)) return;
  while (!end.seen) turn();
}
