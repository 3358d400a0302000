#pragma once

#include <heddle/dispatcher.hpp>
#include <heddle/io/result.hpp>
#include <heddle/suspension.hpp>

#include <cstdint>
#include <utility>

namespace heddle::io {

namespace detail {

class descriptor_state;

/// What is known of a descriptor. The first two are cleared by the call that uses them up, and the others stay.
enum readiness : std::uint8_t { can_read = 1, can_write = 2, peer_closed = 4, broken = 8, had_urgent_data = 16 };

enum class descriptor_kind : std::uint8_t { tcp, socket, pipe, borrowed };

/// What a system call that does not block has found.
enum class progress : std::uint8_t {
  blocked,
  done,
  done_short  ///< Done, with less than was asked for.
};

/// An operation on a descriptor: it makes its system call, and if that would block, parks until the poller reports an
/// edge. It is then posted to its job's dispatcher to try again, so the poller itself moves no bytes.
class descriptor_wait : public suspension, private runnable {
 public:
  bool try_now() noexcept;
  void start();
  bool cancel() noexcept final;

  /// Makes the call once, without being awaited. If that would block, it is the operation's error.
  void try_once() noexcept;

 protected:
  enum class style : std::uint8_t {
    observes,  ///< Makes no call, and ends when the descriptor is thought ready.
    calls,     ///< Makes its call unless that is known to be in vain.
    insists    ///< Makes its first call regardless, as others use the descriptor too.
  };

  descriptor_wait(descriptor_state* state, std::uint8_t interest, style manner = style::calls) noexcept
      : state_(state), interest_(interest), style_(manner) {}
  descriptor_wait(const descriptor_wait& other) noexcept
      : suspension(other), runnable(other), state_(other.state_), interest_(other.interest_), style_(other.style_) {}
  ~descriptor_wait() {
    if (holds_state_) let_go();
  }

  /// Makes the system call, outside any task.
  virtual progress attempt(int /*fd*/) noexcept { return progress::done; }

  /// Takes `errno` as the outcome of an attempt.
  progress failed() noexcept;
  progress failed(errc code) noexcept;

  [[nodiscard]] std::error_code error() const noexcept { return error_ == 0 ? std::error_code() : failure(); }
  [[nodiscard]] const descriptor_state& state() const noexcept { return *state_; }

 private:
  friend class descriptor_state;

  void run() noexcept final;
  void let_go() noexcept;
  [[nodiscard]] std::error_code failure() const noexcept;

  descriptor_state* state_;
  poller* poller_ = nullptr;
  int error_ = 0;  // An `errno`, or a negated `errc`.
  std::uint8_t interest_;
  style style_;
  bool tried_ = false;
  bool parked_ = false;
  bool holds_state_ = false;
};

class readiness_wait : public descriptor_wait {
 public:
  readiness_wait(descriptor_state* watched, std::uint8_t interest) noexcept
      : descriptor_wait(watched, interest, style::observes) {}
  [[nodiscard]] const char* what() const noexcept override { return "activity on a socket"; }
  io::result<> result() const noexcept { return {error()}; }
};

}  // namespace detail

/// Owns a descriptor that does not block: the base of sockets, listeners and pipes. It can be moved but not copied.
///
/// It belongs to no dispatcher. Each wait is served by the poller of the dispatcher that the task is on, or failing
/// that, of its loop. So to hand an idle socket to another loop, move it into a job there. One task may read while
/// another writes, on any threads.
class descriptor {
 public:
  descriptor(descriptor&& other) noexcept : state_(std::exchange(other.state_, nullptr)) {}
  descriptor& operator=(descriptor&& other) noexcept {
    descriptor old(std::move(other));
    std::swap(state_, old.state_);
    return *this;
  }
  /// Closes. Operations that are already waiting fail, as they do after `close`.
  ~descriptor() {
    if (state_ != nullptr) destroy();
  }

  /// False once closed, released or moved from.
  [[nodiscard]] bool is_open() const noexcept { return native_handle() >= 0; }

  /// The system's number, for options that heddle has no call for, or -1. Don't read, write or close through it.
  [[nodiscard]] int native_handle() const noexcept;

  /// Operations under way, and later ones, fail with `errc::closed`. Callable from any thread, any number of times.
  void close() noexcept;

  /// As `close`, but leaves the descriptor open and gives it to the caller. Gives -1 if there is none.
  [[nodiscard]] int release() noexcept;

  /// Waits, with no buffer and no system call, until a `try_` call that reads is worth making. That call may still find
  /// nothing: then wait again. If cancelled, it ends at once.
  operation<detail::readiness_wait> wait_readable() noexcept { return {state_, detail::can_read}; }

  /// As `wait_readable`, for writing.
  operation<detail::readiness_wait> wait_writable() noexcept { return {state_, detail::can_write}; }

  /// Makes `wait_readable` return, now and until the next attempt to read. Callable from any thread.
  void interrupt_read() noexcept;

 protected:
  descriptor() = default;
  descriptor(int fd, detail::descriptor_kind kind) { take_over(fd, kind); }

  /// Gives an empty handle `fd`, which must not block. If it throws `std::bad_alloc`, it has closed `fd`.
  void take_over(int fd, detail::descriptor_kind kind);

  [[nodiscard]] detail::descriptor_state* state() const noexcept { return state_; }

 private:
  void destroy() noexcept;

  detail::descriptor_state* state_ = nullptr;
};

}  // namespace heddle::io
