#pragma once

#include <heddle/callback.hpp>
#include <heddle/clock.hpp>
#include <heddle/io/readiness.hpp>
#include <heddle/job.hpp>
#include <heddle/task.hpp>

#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <unordered_map>

namespace heddle {
class scope;
}

namespace heddle::io {

/// The event loop for a library that does its own I/O, and asks only to have descriptors watched and a timer set, as
/// libcurl, hiredis and c-ares do. It never reads, writes or closes a descriptor, and changes none of its flags.
///
/// The library's hooks call `watch`, `forget` and `set_timer`, and one task awaits `run`. All of that must happen on
/// one dispatcher, a loop or a single thread, so the library needs no lock. The hooks' calls throw nothing, work before
/// `run` has started and from inside a handler, and never call a handler themselves, so the library is not re-entered.
class library_driver {
 public:
  /// Tells the library that `fd` is ready, in one direction. As with `poll`, it is told again for as long as that is
  /// so, and now and then it may find that there was nothing to do.
  using ready_handler = std::function<void(int fd, events found)>;
  /// Tells the library that its timer has expired.
  using timer_handler = std::function<void()>;

  /// Watches nothing yet. Leave out `on_timer` if the library sets no timer.
  explicit library_driver(ready_handler on_ready, timer_handler on_timer = {});
  library_driver(const library_driver&) = delete;
  library_driver& operator=(const library_driver&) = delete;
  /// Forgets every descriptor. `run` must have ended.
  ~library_driver();

  /// Calls the handlers, in this task's context, until `stop`. Await it once.
  ///
  /// Throws what a handler throws, `std::system_error` if a descriptor cannot be watched, and `std::logic_error` on a
  /// pool. If cancelled, it ends at once and no handler is called again.
  task<> run();

  /// Makes `run` return, or throw `error` if there is one. No handler is called after this.
  void stop(std::exception_ptr error = nullptr) noexcept;

  /// Sets what `fd` is watched for, which may be nothing. What is no longer wanted is not reported again.
  void watch(int fd, events wanted) noexcept;

  /// As `watch`, for a library that turns each direction on and off by itself.
  void watch_read(int fd, bool wanted) noexcept;
  /// The same for writing.
  void watch_write(int fd, bool wanted) noexcept;

  /// Lets go of `fd`. Call it before the library closes the descriptor: the number may then be used again at once.
  void forget(int fd) noexcept;

  /// Replaces the timer with one that expires once, after `delay`. With zero it expires once other ready work has run.
  void set_timer(duration delay) noexcept;

  /// The timer does not expire, even if it was already due.
  void clear_timer() noexcept;

 private:
  struct watched;
  enum class direction : std::uint8_t { read, write };

  task<> serve(scope& workers);
  void want(int fd, direction way, bool wanted) noexcept;
  void start_reporting(const std::shared_ptr<watched>& entry, direction way);
  task<> report(std::shared_ptr<watched> entry, direction way);
  task<> expire(std::uint64_t setting);

  ready_handler on_ready_;
  timer_handler on_timer_;
  std::unordered_map<int, std::shared_ptr<watched>> descriptors_;
  scope* workers_ = nullptr;  // Null unless `run` is under way and has not been stopped.
  continuation<> stopping_;
  std::exception_ptr failure_;
  bool stopped_ = false;
  time_point due_ = never;
  std::uint64_t timer_setting_ = 0;
  job sleeper_;
};

}  // namespace heddle::io
