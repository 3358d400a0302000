#include <heddle/cancellation.hpp>

#include "job_extras.hpp"
#include "thread.hpp"

namespace heddle {

using detail::job_core;

bool is_cancelled() noexcept {
  const job_core* running = detail::running_job();
  return running != nullptr && running->is_cancelled();
}

void throw_if_cancelled() {
  if (is_cancelled()) throw cancelled_error();
}

std::stop_token current_stop_token() {
  job_core* running = detail::running_job();
  if (running == nullptr) return {};

  const biased_mutex::guard held(running->lock);
  if (running->is_cancelled()) {
    std::stop_source stopped;  // NOLINT(misc-const-correctness): `request_stop` is not const in every library.
    stopped.request_stop();
    return stopped.get_token();
  }
  detail::stop_request*& stop =
      running->innermost != nullptr ? running->innermost->state().stop : running->need_extras().stop;
  if (stop == nullptr) stop = new detail::stop_request;
  return stop->source.get_token();
}

void detail::discard(stop_request* unused) noexcept { delete unused; }

void detail::weigh_cleanup(const ending& work, const ending& cleanup) {
  if (!cleanup.failed()) return;
  if (!work.failed()) std::rethrow_exception(cleanup.failure());
  if (cleanup.failure() != work.failure()) report_failure(cleanup.failure());
}

}  // namespace heddle
