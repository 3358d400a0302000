#include <heddle/io/readiness.hpp>

#include "system_calls.hpp"

#include <fcntl.h>
#include <poll.h>

namespace heddle::io {

detail::progress detail::level_wait::attempt(int fd) noexcept {
  pollfd asked{fd, static_cast<short>((wanted_.read ? POLLIN : 0) | (wanted_.write ? POLLOUT : 0)), 0};
  const int count = uninterrupted([&] { return ::poll(&asked, 1, 0); });
  if (count == 0) return progress::blocked;
  if ((asked.revents & POLLNVAL) != 0) errno = EBADF;
  if (count < 0 || (asked.revents & POLLNVAL) != 0) return failed();
  const bool ended = (asked.revents & (POLLERR | POLLHUP)) != 0;
  found_ = ended ? wanted_ : events{(asked.revents & POLLIN) != 0, (asked.revents & POLLOUT) != 0};
  return progress::done;
}

namespace {

task<result<events>> watch_duplicate(int fd, events wanted) {
  const detail::unique_fd duplicate(::fcntl(fd, F_DUPFD_CLOEXEC, 0));
  if (duplicate.get() < 0) co_return {{}, detail::last_error()};
  descriptor_watch watch(duplicate.get());
  co_return co_await watch.wait(wanted).no_throw();
}

}  // namespace

task_operation<events> wait_ready(int fd, events wanted) {
  return {watch_duplicate(fd, wanted), "waiting for a descriptor"};
}

}  // namespace heddle::io
