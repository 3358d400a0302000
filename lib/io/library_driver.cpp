// Each wanted direction of a descriptor has a job that waits for it. When the library loses interest the job is left
// waiting, as interest usually comes back, and it ends if it wakes to find that it has not.

#include <heddle/io/library_driver.hpp>
#include <heddle/on_exit.hpp>

#include <heddle/cancellation.hpp>
#include <heddle/scope.hpp>
#include <heddle/time.hpp>

#include <array>
#include <stdexcept>
#include <utility>

namespace heddle::io {

struct library_driver::watched {
  struct interest {
    bool wanted = false;
    bool has_job = false;
  };

  explicit watched(int number) : fd(number), watch(number) {}
  interest& operator[](direction way) noexcept { return ways[std::to_underlying(way)]; }

  int fd;
  descriptor_watch watch;
  std::array<interest, 2> ways{};
};

library_driver::library_driver(ready_handler on_ready, timer_handler on_timer)
    : on_ready_(std::move(on_ready)), on_timer_(std::move(on_timer)) {}

library_driver::~library_driver() = default;

task<> library_driver::run() {
  const dispatcher_traits& host = current_dispatcher()->traits();
  if (!host.single_thread && !host.is_loop) {
    throw std::logic_error("heddle: a library_driver needs one thread: run it inside with_context(heddle::loop, ...)");
  }
  if (!stopped_) co_await with_scope([this](scope& workers) { return serve(workers); });
  if (failure_) std::rethrow_exception(failure_);
}

task<> library_driver::serve(scope& workers) {
  const on_exit leave([this] { stop(); });
  workers_ = &workers;
  for (const auto& [fd, entry] : descriptors_) {
    start_reporting(entry, direction::read);
    start_reporting(entry, direction::write);
  }
  if (due_ != never) sleeper_ = workers.launch_daemon(&library_driver::expire, this, timer_setting_);
  co_await from_callback(abandon_on_cancel, [this](continuation<> stopping) {
    stopping_ = std::move(stopping);
    if (stopped_) stopping_.resume();
  });
}

void library_driver::stop(std::exception_ptr error) noexcept {
  if (std::exchange(stopped_, true)) return;
  failure_ = std::move(error);
  workers_ = nullptr;
  stopping_.resume();
}

void library_driver::watch(int fd, events wanted) noexcept {
  watch_read(fd, wanted.read);
  watch_write(fd, wanted.write);
}

void library_driver::watch_read(int fd, bool wanted) noexcept { want(fd, direction::read, wanted); }

void library_driver::watch_write(int fd, bool wanted) noexcept { want(fd, direction::write, wanted); }

void library_driver::want(int fd, direction way, bool wanted) noexcept try {
  auto found = descriptors_.find(fd);
  if (found == descriptors_.end()) {
    if (!wanted) return;
    found = descriptors_.emplace(fd, std::make_shared<watched>(fd)).first;
  }
  (*found->second)[way].wanted = wanted;
  start_reporting(found->second, way);
} catch (...) {
  stop(std::current_exception());
}

void library_driver::forget(int fd) noexcept {
  const auto found = descriptors_.find(fd);
  if (found == descriptors_.end()) return;
  watched& entry = *found->second;
  entry[direction::read].wanted = entry[direction::write].wanted = false;
  entry.watch.stop();
  descriptors_.erase(found);
}

void library_driver::start_reporting(const std::shared_ptr<watched>& entry, direction way) {
  watched::interest& interest = (*entry)[way];
  if (workers_ == nullptr || !interest.wanted || interest.has_job) return;
  workers_->launch_daemon(&library_driver::report, this, entry, way);
  interest.has_job = true;
}

task<> library_driver::report(std::shared_ptr<watched> entry, direction way) {
  watched::interest& interest = (*entry)[way];
  const events asked = way == direction::read ? readable : writable;
  while (interest.wanted) {
    const result<events> ready = co_await entry->watch.wait(asked).no_throw();
    if (!interest.wanted || stopped_ || is_cancelled()) break;
    if (!ready) detail::throw_error(ready.error, "watching a library's descriptor");
    on_ready_(entry->fd, asked);
    // The tasks that the library has just completed go first: they may be about to give it more to do, and a
    // descriptor that is always ready must not keep them waiting.
    if (interest.wanted) co_await yield();
  }
  interest.has_job = false;
}

void library_driver::set_timer(duration delay) noexcept try {
  clear_timer();
  due_ = delay <= duration::zero() ? time_point::min() : time_after(now(), delay);
  if (workers_ != nullptr) sleeper_ = workers_->launch_daemon(&library_driver::expire, this, timer_setting_);
} catch (...) {
  stop(std::current_exception());
}

void library_driver::clear_timer() noexcept {
  ++timer_setting_;
  due_ = never;
  std::exchange(sleeper_, {}).cancel();
}

task<> library_driver::expire(std::uint64_t setting) {
  if (due_ != time_point::min()) co_await sleep_until(due_);
  // A sleep that had ended before it was cancelled still gets here.
  if (setting != timer_setting_ || stopped_ || is_cancelled()) co_return;
  due_ = never;
  sleeper_ = {};
  if (on_timer_) on_timer_();
}

}  // namespace heddle::io
