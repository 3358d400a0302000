#include "descriptor_state.hpp"

#include "watcher.hpp"

#include <unistd.h>

#include <cerrno>
#include <thread>

namespace heddle::io::detail {

namespace {

constexpr int closed_code = -static_cast<int>(errc::closed);

void stop_all(watch* first, int fd) noexcept {
  while (first != nullptr) stop_watching(*std::exchange(first, first->next), fd);
}

}  // namespace

bool descriptor_state::perform(descriptor_wait& operation, bool regardless) noexcept {
  const bool first = !std::exchange(operation.tried_, true);
  if (operation.state_ == nullptr) [[unlikely]] {
    operation.error_ = closed_code;
    return true;
  }
  descriptor_state& self = *operation.state_;
  const std::uint8_t interest = operation.interest_;
  {
    const biased_mutex::guard held(self.mutex_);
    if (self.fd() < 0) [[unlikely]] {
      operation.error_ = closed_code;
      return true;
    }
    const bool ready = (self.ready_ & interest) != 0;
    if (operation.style_ == descriptor_wait::style::observes) return ready;
    // With no watch, nobody would have set the bit, and a call that succeeds saves making one.
    const bool unknown = self.watches_ == nullptr || operation.style_ == descriptor_wait::style::insists;
    if (!ready && !regardless && !(first && unknown)) return false;
    self.ready_ &= static_cast<std::uint8_t>(~interest);
    ++self.calls_;
  }

  const progress made = operation.attempt(self.fd_);

  run_queue woken;
  biased_mutex::guard held(self.mutex_);
  // A short read has emptied a TCP socket, unless it stopped at the end or at urgent data, whose edge has passed.
  const bool emptied =
      made == progress::blocked || (made == progress::done_short && self.kind == descriptor_kind::tcp &&
                                    (self.ready_ & (peer_closed | had_urgent_data)) == 0);
  if (!emptied) self.wake(interest, woken);
  self.end_call(held);
  resume(woken);
  return made != progress::blocked;
}

void descriptor_state::pursue(descriptor_wait& operation, bool here) noexcept {
  for (;;) {
    const parking outcome = park(operation);
    if (outcome == parking::parked) return;
    if (outcome == parking::cancelled) return operation.complete_cancelled();
    if (outcome == parking::failed || perform(operation))
      return here ? operation.complete_here() : operation.complete();
  }
}

descriptor_state::parking descriptor_state::park(descriptor_wait& operation) noexcept {
  biased_mutex::guard held(mutex_);
  // Under the lock, so that a cancel hook which found the operation not parked is sure to be noticed.
  if (operation.cancel_requested()) return parking::cancelled;
  if (fd() < 0 || (ready_ & operation.interest_) != 0) return parking::try_again;

  for (const watch* each = watches_; each != nullptr; each = each->next) {
    if (!each->owner->serves(operation.poller_)) continue;
    waiters_.push_back(operation);
    operation.parked_ = true;
    if (!std::exchange(operation.holds_state_, true)) ++holds_;
    return parking::parked;
  }

  if (std::exchange(adding_watch_, true)) {
    held.unlock();
    std::this_thread::yield();
    return parking::try_again;
  }
  ++calls_;
  held.unlock();
  return add_watch(operation) ? parking::try_again : parking::failed;
}

bool descriptor_state::add_watch(descriptor_wait& operation) noexcept {
  watch* const added = start_watching(*operation.poller_, fd_, *this);
  if (added == nullptr) {
    operation.error_ = errno;
  } else {
    watch* unneeded = nullptr;
    {
      const biased_mutex::guard held(mutex_);
      added->next = nullptr;
      for (watch* rest = std::exchange(watches_, added); rest != nullptr;) {
        watch* const old = std::exchange(rest, rest->next);
        old->next = std::exchange(is_needed(*old) ? watches_ : unneeded, old);
      }
    }
    stop_all(unneeded, fd_);
  }
  biased_mutex::guard held(mutex_);
  adding_watch_ = false;
  end_call(held);
  return added != nullptr;
}

bool descriptor_state::is_needed(const watch& candidate) const noexcept {
  for (runnable* each = waiters_.first(); each != nullptr; each = waiters_.after(*each)) {
    if (candidate.owner->serves(static_cast<descriptor_wait*>(each)->poller_)) return true;
  }
  return false;
}

bool descriptor_state::withdraw(descriptor_wait& operation) noexcept {
  const biased_mutex::guard held(mutex_);
  if (!std::exchange(operation.parked_, false)) return false;
  operation.unlink();
  return true;
}

void descriptor_state::note(std::uint8_t found, run_queue& woken) noexcept {
  const biased_mutex::guard held(mutex_);
  wake(found, woken);
}

void descriptor_state::wake(std::uint8_t found, run_queue& woken) noexcept {
  ready_ |= found;
  for (runnable* rest = waiters_.first(); rest != nullptr;) {
    auto& waiter = static_cast<descriptor_wait&>(*std::exchange(rest, waiters_.after(*rest)));
    if ((waiter.interest_ & found) == 0 && fd() >= 0) continue;
    waiter.unlink();
    waiter.parked_ = false;
    woken.push(waiter);
  }
}

void descriptor_state::resume(run_queue& woken) noexcept {
  while (runnable* step = woken.pop()) static_cast<descriptor_wait*>(step)->job_dispatcher().post(*step);
}

int descriptor_state::close(bool keep_open) noexcept {
  const int number = fd_;
  run_queue woken;
  biased_mutex::guard held(mutex_);
  if (fd() < 0) return -1;
  closed_.store(true, std::memory_order_relaxed);
  keep_open_ = keep_open || kind == descriptor_kind::borrowed;
  wake(0, woken);
  ++calls_;
  end_call(held);
  resume(woken);
  return number;
}

int descriptor_state::begin_call() noexcept {
  const biased_mutex::guard held(mutex_);
  if (fd() >= 0) ++calls_;
  return fd();
}

void descriptor_state::end_call() noexcept {
  biased_mutex::guard held(mutex_);
  end_call(held);
}

void descriptor_state::end_call(biased_mutex::guard& held) noexcept {
  const bool last = --calls_ == 0 && fd() < 0;
  held.unlock();
  if (!last) [[likely]] {
    return;
  }
  stop_all(watches_, keep_open_ ? fd_ : -1);
  if (!keep_open_) ::close(fd_);
  let_go();
}

void descriptor_state::let_go() noexcept {
  biased_mutex::guard held(mutex_);
  const bool last = --holds_ == 0;
  held.unlock();
  if (last) delete this;
}

}  // namespace heddle::io::detail
