#include <heddle/block.hpp>

#include <heddle/detail/nursery.hpp>
#include <heddle/with_context.hpp>

#include "canceller.hpp"
#include "thread.hpp"

namespace heddle {

using detail::job_core;

job_core& block::running_job() {
  job_core* running = detail::running_job();
  if (running == nullptr) detail::throw_misuse("heddle: this needs a task around it: start one with heddle::run");
  return *running;
}

block::block() {
  job_core& host = running_job();
  enter(host, host.ambient);
}

void block::enter(job_core& host, const detail::ambient* inside) noexcept {
  const biased_mutex::guard held(host.lock, *host.thread);
  push(host);
  host.ambient = inside;
  if (kind == detail::block_kind::shield) {
    cancelled = false;
    host.cancelled.store(false, std::memory_order_relaxed);
  }
}

void block::leave() noexcept {
  const biased_mutex::guard held(on_job->lock, *on_job->thread);
  pop();
}

bool block::cancel() noexcept {
  detail::thread_state& self = detail::local_thread();
  detail::canceller spread(self);
  const biased_mutex::guard held(on_job->lock, self, biased_mutex::outer);
  return spread.cancel(*on_job, this);
}

bool block::was_cancelled_directly() noexcept {
  const biased_mutex::guard held(on_job->lock, detail::local_thread());
  return cancelled_directly;
}

// The blocks around a running job, and around each of its ancestors' scopes, stay as they are while it lives.
bool block::holds_current_task() const noexcept {
  job_core* at = detail::running_job();
  for (block* around = at != nullptr ? at->innermost : nullptr; at != nullptr;) {
    for (; around != nullptr; around = around->outer) {
      if (around == this) return true;
    }
    around = at->parent;
    at = at->parent != nullptr ? &at->parent->host() : nullptr;
  }
  return false;
}

shield_block::shield_block() : block(detail::block_kind::shield) {
  job_core& host = running_job();
  inside_ = *host.ambient;
  inside_.deadline = never;
  enter(host, &inside_);
}

values_block::values_block(const context& changes)
    : block(detail::block_kind::plain), values_(changes.values()), inside_(values_.over(*running_job().ambient)) {
  enter(running_job(), &inside_);
}

values_block::~values_block() { leave(); }

detail::context_block::context_block(const context& changes)
    : block(block_kind::plain), inside_(changes.over(*running_job().ambient)) {
  job_core& host = running_job();
  if (inside_.where != host.ambient->where) {
    inside_.where->admit();
    hops_ = true;
  }
  enter(host, &inside_);
}

}  // namespace heddle
