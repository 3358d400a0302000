#include <heddle/io/descriptor_stream.hpp>

#include "descriptor_state.hpp"
#include "system_calls.hpp"
#include "transfer_linux.hpp"

#include <algorithm>

namespace heddle::io {

namespace detail {

namespace {

ssize_t write_once(int fd, descriptor_kind kind, bytes data, bytes more) noexcept {
  if (kind == descriptor_kind::pipe) return write_without_signal(fd, data, more);
  if (more.empty()) return send_bytes(fd, data);
  auto parts = gather(data, more);
  msghdr message{};
  message.msg_iov = parts.data();
  message.msg_iovlen = parts.size();
  return ::sendmsg(fd, &message, MSG_NOSIGNAL);
}

}  // namespace

progress read_wait::attempt(int fd) noexcept {
  if (room_.empty()) return progress::done;
  const ssize_t count = uninterrupted([&] {
    return state().kind == descriptor_kind::pipe ? ::read(fd, room_.data(), room_.size()) : receive_bytes(fd, room_);
  });
  if (count < 0) return failed();
  count_ = static_cast<std::size_t>(count);
  return count_ != 0 && count_ < room_.size() ? progress::done_short : progress::done;
}

progress write_wait::attempt(int fd) noexcept {
  while (!data_.empty() || !more_.empty()) {
    const ssize_t count = write_once(fd, state().kind, data_, more_);
    if (count < 0) return failed();
    count_ = static_cast<std::size_t>(count);
    const std::size_t of_data = std::min(count_, data_.size());
    data_.remove_prefix(of_data);
    more_.remove_prefix(count_ - of_data);
    if (!whole_) break;
  }
  return progress::done;
}

}  // namespace detail

result<std::size_t> descriptor_stream::try_read(buffer room) noexcept {
  detail::read_wait once(state(), room);
  once.try_once();
  return once.result();
}

result<std::size_t> descriptor_stream::try_write(bytes data, bytes more) noexcept {
  detail::write_wait once(state(), data, more);
  once.try_once();
  return once.result();
}

task<result<std::size_t>> descriptor_stream::read_bytes(buffer room) { co_return co_await read_some(room).no_throw(); }

task<result<std::size_t>> descriptor_stream::write_bytes(bytes data) { co_return co_await write_some(data).no_throw(); }

}  // namespace heddle::io
