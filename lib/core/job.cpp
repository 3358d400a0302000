#include <heddle/job.hpp>

#include <heddle/detail/nursery.hpp>

#include "job_extras.hpp"
#include "observed_step.hpp"
#include "thread.hpp"

#include <array>
#include <utility>

namespace heddle {

using detail::run_state;

const char* to_string(job_state state) noexcept {
  constexpr std::array names{"created", "active", "suspended", "resuming", "completed", "failed", "cancelled"};
  return names[std::to_underlying(state)];
}

job_state detail::public_state(const job_core& of) noexcept {
  using enum job_state;
  constexpr std::array states{created, active, suspended, resuming, resuming, completed, failed, cancelled};
  return states[static_cast<std::size_t>(of.state.load(std::memory_order_acquire))];
}

job_state job::state() const noexcept { return core_ != nullptr ? public_state(*core_) : job_state::completed; }

bool job::cancelling() const noexcept {
  if (core_ == nullptr) return false;
  const biased_mutex::guard held(core_->lock);
  return core_->marked && !core_->has_ended();
}

bool job::listen(job_listener& listener) const {
  if (core_ == nullptr) return false;
  const biased_mutex::guard held(core_->lock, detail::local_thread());
  if (core_->has_ended()) return false;
  core_->need_extras().listeners.push_back(listener);
  return true;
}

bool job::unlisten(job_listener& listener) const noexcept {
  const biased_mutex::guard held(core_->lock, detail::local_thread());
  if (core_->has_ended()) return false;
  listener.unlink();
  return true;
}

job current_job() noexcept {
  detail::job_core* running = detail::running_job();
  if (running != nullptr) running->add_handle();
  return job(running);
}

namespace detail {

namespace {

/// A cancellation holds the lock of the job where it began until it has marked all below. So after this, one that has
/// reached any other job has reached `job` too, if it ever will.
void let_cancellation_spread(job_core& job) noexcept {
  for (nursery* parent = job.parent; parent != nullptr; parent = parent->host().parent) {
    const biased_mutex::guard held(parent->host().lock);
  }
}

}  // namespace

void take_origin_from(const void* unstarted_frame) noexcept {
  job_core* running = running_job();
  if (running == nullptr || unstarted_frame == nullptr) return;
  const auto named = std::coroutine_handle<frame>::from_address(const_cast<void*>(unstarted_frame));
  running->origin.store(named.promise().at, std::memory_order_relaxed);
  observed_step::note_origin(*running);
}

void join_wait::start() {
  if (target_.core() == running_job()) throw_misuse("heddle: a job cannot wait for itself to end");
  if (!target_.listen(*this)) job_ended();
}

void result_wait_base::start() {
  waiting_ = running_job();
  join_wait::start();
}

void result_wait_base::job_ended() noexcept {
  if (target_cancelled() && !cancel_requested()) let_cancellation_spread(*waiting_);
  join_wait::job_ended();
}

void result_wait_base::check_result(bool take) const {
  job_core& ended = target();
  const run_state how = ended.state.load(std::memory_order_acquire);
  if (how == run_state::cancelled) throw cancelled_error();

  biased_mutex::guard held(ended.lock, local_thread());
  if (how == run_state::failed) {
    if (ended.extras == nullptr || !ended.extras->failure) throw std::bad_alloc();
    const std::unique_ptr<failure_report> observed = std::move(ended.extras->unobserved);
    held.unlock();
    std::rethrow_exception(ended.extras->failure);
  }
  if (ended.extras != nullptr && ended.extras->result_taken) {
    throw_misuse("heddle: this deferred's result was already moved out: await it once, or as an lvalue to copy it");
  }
  if (take) ended.need_extras().result_taken = true;
}

}  // namespace detail

void throw_awaited_was_cancelled() {
  if (detail::job_core* running = detail::running_job()) detail::let_cancellation_spread(*running);
  throw cancelled_error();
}

}  // namespace heddle
