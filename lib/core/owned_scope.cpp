#include <heddle/owned_scope.hpp>

#include <heddle/cancellation.hpp>
#include <heddle/job_tree.hpp>

#include "canceller.hpp"
#include "holder.hpp"
#include "thread.hpp"

#include <thread>

namespace heddle {

using namespace detail;

namespace {

environment& running_environment() {
  environment* runtime = environment::current();
  if (runtime == nullptr) throw_misuse("heddle: outside a task, an owned_scope needs its runtime: pass that first");
  return *runtime;
}

scope_core& open_scope(environment& runtime, context shared) {
  const ambient* creator = current_ambient();
  const ambient base{.home = creator != nullptr && creator->runtime == &runtime ? creator->home : nullptr,
                     .runtime = &runtime};
  if (!shared.has_dispatcher()) shared = context(loop) + std::move(shared);
  return holder::open(static_cast<holder&>(*runtime.root().core()), std::move(shared), base)->scope;
}

bool runs_under(const job_core* job, const job_core& ancestor) noexcept {
  while (job != nullptr && job != &ancestor) job = job->parent != nullptr ? &job->parent->host() : nullptr;
  return job != nullptr;
}

void refuse_own_job(const job& lifetime) {
  if (runs_under(running_job(), *lifetime.core())) {
    throw_misuse("heddle: a job cannot wait for its own owned_scope to close: call cancel() instead");
  }
}

enum class others : std::uint8_t { none, running, waiting };

/// What the jobs of `scope` are doing, apart from the one that the caller is part of.
others other_jobs(scope_core& scope) noexcept {
  const biased_mutex::guard held(scope.owner->lock);
  others found = others::none;
  for (job_core* child = scope.children.first(); child != nullptr; child = scope.children.after(*child)) {
    if (child->has_ended() || runs_under(running_job(), *child)) continue;
    if (child->state != run_state::active) return others::waiting;
    found = others::running;
  }
  return found;
}

}  // namespace

owned_scope::owned_scope(context shared) : owned_scope(running_environment(), std::move(shared)) {}

owned_scope::owned_scope(environment& runtime, context shared)
    : scope(open_scope(runtime, std::move(shared))), lifetime_(core().owner) {}

owned_scope::~owned_scope() {
  // A job on another thread may have let go of our owner a moment before we did, and be about to end.
  const time_point patience = time_point::clock::now() + std::chrono::seconds(5);
  for (others found = other_jobs(core()); found != others::none; found = other_jobs(core())) {
    if (found == others::waiting || time_point::clock::now() > patience) {
      stop_program(
          "heddle: an owned_scope was destroyed with jobs alive: co_await its close() first, or let its jobs "
          "hold their object by shared_ptr\n" +
          describe_jobs(lifetime_));
    }
    std::this_thread::yield();
  }
  refuse_new_jobs();
}

void owned_scope::refuse_new_jobs() noexcept {
  scope_core& owned = core();
  canceller spread(local_thread());
  biased_mutex::guard held(owned.owner->lock);
  owned.closed = true;
  owned.body_done = true;
  if (owned.workers == 0) spread.cancel_children(owned);
  const bool woken = owned.children.empty() && owned.owner->wake();
  held.unlock();
  if (woken) owned.owner->post(local_thread());
}

task<> owned_scope::close() {
  refuse_own_job(lifetime_);
  cancel();
  const shield_block shield;
  co_await lifetime_.join();
}

task<> owned_scope::drain() {
  refuse_own_job(lifetime_);
  refuse_new_jobs();
  co_await finally([this] { return lifetime_.join(); }, [this] { return close(); });
}

}  // namespace heddle
