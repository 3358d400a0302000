#pragma once

#include <heddle/dispatchers/foreign_loop.hpp>

#include <event2/event.h>

#include <new>

/// Runs tasks on the thread that runs a libevent base. Call `evthread_use_pthreads` before making the base, or no
/// other thread can wake it.
class event_dispatcher final : public heddle::foreign_loop {
 public:
  explicit event_dispatcher(event_base& host)
      : foreign_loop("libevent"),
        signal_(event_new(&host, -1, 0, on_signal, this)),
        turn_(evtimer_new(&host, on_turn, this)) {
    if (signal_ == nullptr || turn_ == nullptr) throw std::bad_alloc();
  }

  ~event_dispatcher() override {
    detach();
    event_free(signal_);
    event_free(turn_);
  }

 private:
  void wake() noexcept override { event_active(signal_, 0, 0); }

  // libevent runs active events until none is left, so tasks that keep waking it would starve its sockets. A timer
  // that is due at once waits for one poll.
  static void on_signal(evutil_socket_t /*none*/, short /*what*/, void* self) {
    const timeval at_once{};
    evtimer_add(static_cast<event_dispatcher*>(self)->turn_, &at_once);
  }
  static void on_turn(evutil_socket_t /*none*/, short /*what*/, void* self) {
    static_cast<event_dispatcher*>(self)->run_pending();
  }

  event* signal_;
  event* turn_;
};
