#include <heddle/io/descriptor.hpp>

#include <heddle/context.hpp>
#include <heddle/environment.hpp>

#include "descriptor_state.hpp"

#include <unistd.h>

#include <cerrno>
#include <new>
#include <stdexcept>

namespace heddle::io {

namespace detail {

bool descriptor_wait::try_now() noexcept { return descriptor_state::perform(*this); }

void descriptor_wait::try_once() noexcept {
  if (!descriptor_state::perform(*this, true)) error_ = EWOULDBLOCK;
}

void descriptor_wait::start() {
  if (!tried_ && try_now()) return complete();
  try {
    poller_ = job_dispatcher().io_poller();
    if (poller_ == nullptr) poller_ = resolve(heddle::loop).io_poller();
    // Someone else's loop is its own home, and polls nothing for us.
    if (poller_ == nullptr) poller_ = environment::current()->dispatcher_for(heddle::loop).io_poller();
  } catch (const std::system_error& refusal) {
    // A poller is made on first use, and needs descriptors of its own.
    error_ = refusal.code().value();
    return complete();
  }
  if (poller_ == nullptr) {
    throw std::logic_error("heddle: no dispatcher of this runtime polls for I/O: wait for it under heddle::run");
  }
  state_->pursue(*this, false);
}

bool descriptor_wait::cancel() noexcept { return state_->withdraw(*this); }

void descriptor_wait::run() noexcept {
  if (cancel_requested()) return complete_cancelled();
  if (try_now()) return complete_here();
  state_->pursue(*this, true);
}

void descriptor_wait::let_go() noexcept { state_->let_go(); }

progress descriptor_wait::failed() noexcept {
  if (errno == EWOULDBLOCK) return progress::blocked;
  error_ = errno;
  return progress::done;
}

progress descriptor_wait::failed(errc code) noexcept {
  error_ = -static_cast<int>(code);
  return progress::done;
}

std::error_code descriptor_wait::failure() const noexcept {
  return error_ < 0 ? make_error_code(static_cast<errc>(-error_)) : std::error_code(error_, std::system_category());
}

}  // namespace detail

void descriptor::take_over(int fd, detail::descriptor_kind kind) {
  try {
    state_ = new detail::descriptor_state(fd, kind);
  } catch (const std::bad_alloc&) {
    if (kind != detail::descriptor_kind::borrowed) ::close(fd);
    throw;
  }
}

int descriptor::native_handle() const noexcept { return state_ != nullptr ? state_->fd() : -1; }

void descriptor::close() noexcept {
  if (state_ != nullptr) state_->close(false);
}

int descriptor::release() noexcept { return state_ != nullptr ? state_->close(true) : -1; }

void descriptor::interrupt_read() noexcept {
  if (state_ == nullptr) return;
  run_queue woken;
  state_->note(detail::can_read, woken);
  detail::descriptor_state::resume(woken);
}

void descriptor::destroy() noexcept {
  state_->close(false);
  state_->let_go();
}

}  // namespace heddle::io
