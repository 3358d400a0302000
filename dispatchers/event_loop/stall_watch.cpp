#include <heddle/dispatchers/stall_watch.hpp>

#include <heddle/code_location.hpp>
#include <heddle/failure.hpp>

#include "../threads/start_thread.hpp"
#include "stall_watcher.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace heddle {
namespace detail {

namespace {

constexpr int samples_per_threshold = 8;

std::string describe_culprit(const job_info& culprit) {
  std::string text = "the task \"" + culprit.title() + "\"";
  for (const auto& [key, value] : culprit.values) text += " " + std::string(key) + "=" + value;
  const std::source_location place = culprit.stack.empty() ? culprit.origin : innermost_own(culprit.stack);
  if (place.line() == 0) return text;
  return text + (culprit.stack.empty() ? ", which began in " : ", which last resumed in ") + describe(place);
}

void warn(const dispatcher& host, const char* tense, duration held, const std::string& culprit) {
  std::string line;
  append_escaped(line, "heddle: stall: the loop \"" + host.name() + "\" " + tense + " blocked for " +
                           std::to_string(held / std::chrono::milliseconds(1)) + " ms by " + culprit +
                           "; move calls that block to heddle::blocking, and long computations to heddle::cpu");
  log_warning(line);
}

}  // namespace

stall_watcher::~stall_watcher() {
  {
    const std::lock_guard held(mutex_);
    stopping_ = true;
  }
  roused_.notify_one();
  if (thread_.joinable()) thread_.join();
}

bool stall_watcher::add(watched_loop& watched) noexcept {
  try {
    const std::lock_guard held(mutex_);
    if (!thread_.joinable()) thread_ = start_thread({}, "heddle-watch", [this] { work(); });
    has_thread_ = true;
    loops_.push_back(&watched);
  } catch (const std::exception&) {
    return false;
  }
  loop_woke();
  return true;
}

void stall_watcher::remove(watched_loop& watched) noexcept {
  const std::lock_guard held(mutex_);
  std::erase(loops_, &watched);
}

void stall_watcher::unpark() noexcept {
  {
    const std::lock_guard held(mutex_);
    parked_ = false;
  }
  roused_.notify_one();
}

void stall_watcher::work() {
  const duration period = threshold / samples_per_threshold;
  const auto is_active = [](watched_loop* one) { return one->pulse.awake() || one->pulse.steps() != one->steps_seen; };
  std::unique_lock held(mutex_);
  for (duration passed{}; !stopping_;) {
    const time_point sampled_at = time_point::clock::now();
    for (watched_loop* watched : loops_) sample(*watched, passed);
    if (roused_.wait_until(held, time_after(sampled_at, period), [&] { return stopping_; })) return;
    // A process that a debugger or a signal has stopped is not stalled.
    passed = std::min(time_point::clock::now() - sampled_at, 2 * period);

    if (std::any_of(loops_.begin(), loops_.end(), is_active)) continue;
    parked_ = true;
    if (std::any_of(loops_.begin(), loops_.end(), is_active)) parked_ = false;
    roused_.wait(held, [&] { return !parked_ || stopping_; });
  }
}

void stall_watcher::sample(watched_loop& watched, duration passed) const {
  const auto has_moved = [&] {
    return watched.pulse.steps() != watched.steps_seen || watched.pulse.turn_began() != watched.turn_seen;
  };
  if (has_moved() || watched.turn_seen == never) {
    watched.steps_seen = watched.pulse.steps();
    watched.turn_seen = watched.pulse.turn_began();
    watched.unchanged_for = {};
    return;
  }
  const bool warned = watched.unchanged_for >= threshold;
  watched.unchanged_for += passed;
  if (warned || watched.unchanged_for < threshold) return;

  try {
    std::string culprit = "a callback outside any task";
    for (const job_info& active : list_active_jobs(root_)) {
      if (active.holds_loop == &watched.host) culprit = describe_culprit(active);
    }
    if (has_moved()) return warn(watched.host, "was", watched.unchanged_for, "a step that has just ended");
    warn(watched.host, "has been", watched.unchanged_for, culprit);
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): a warning is not worth the process.
  }
}

watched_loop::watched_loop(stall_watcher& watcher, const dispatcher& watched, const loop_pulse& signs,
                           const lazy_poller& io)
    : host(watched), pulse(signs), watcher_(watcher), io_(io) {
  observe_this_thread();
}

watched_loop::~watched_loop() {
  leave_this_thread();
  if (handed_over_) watcher_.remove(*this);
}

// If the system has no thread to give, the loop goes unwatched: timing every step would slow it for good.
void watched_loop::hand_over() noexcept {
  leave_this_thread();
  handed_over_ = watcher_.add(*this);
}

void watched_loop::step_began(const step_info& step) noexcept {
  if (steps_left_-- == 0 || io_.is_open() || watcher_.has_thread()) return hand_over();
  try {
    job_info& who = open_steps_.emplace_back().who;
    who.name = current_task_name();
    who.values = logged_values();
    who.callable = step.callable;
    open_steps_.back().began = time_point::clock::now();
  } catch (const std::bad_alloc&) {
    hand_over();
  }
}

void watched_loop::step_ended(const step_info& step) noexcept {
  timed_step& ended = open_steps_.back();
  const duration held = time_point::clock::now() - ended.began;
  if (held < watcher_.threshold) return open_steps_.pop_back();
  try {
    ended.who.origin = step.origin;
    if (step.stack.front().line() != 0) ended.who.stack.assign(step.stack.begin(), step.stack.end());
    warn(host, "was", held, describe_culprit(ended.who));
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): a warning is not worth the process.
  }
  hand_over();
}

}  // namespace detail

stall_watch::stall_watch(job root, duration threshold) : threshold_(threshold) {
  if (threshold < std::chrono::milliseconds(1)) {
    throw std::invalid_argument("heddle: a stall threshold must be a millisecond or more: duration::max() is off");
  }
  if (threshold != duration::max()) watcher_ = std::make_unique<detail::stall_watcher>(std::move(root), threshold);
}

stall_watch::~stall_watch() = default;

}  // namespace heddle
