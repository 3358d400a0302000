#include <heddle/io/file.hpp>

#include <heddle/cancellation.hpp>
#include <heddle/with_context.hpp>

#include "system_calls.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <functional>
#include <utility>

namespace heddle::io {

using detail::error_of;
using detail::last_error;
using detail::uninterrupted;

namespace {

task<> run_blocking(const std::function<void()>& call) {
  // On the blocking pool there is no hop to notice a cancellation.
  co_await cancellation_point();
  co_await with_context(blocking, std::cref(call));
}

template <class T>
task<result<T>> offload(std::function<result<T>()> call) {
  result<T> outcome;
  const std::function<void()> keep_outcome = [&] { outcome = call(); };
  co_await run_blocking(keep_outcome);
  co_return outcome;
}

result<std::size_t> count_of(ssize_t returned) noexcept {
  if (returned < 0) return {0, last_error()};
  return {static_cast<std::size_t>(returned)};
}

int open_path(const std::string& path, file_mode mode) noexcept {
  constexpr std::array flags{O_RDONLY, O_WRONLY | O_CREAT | O_TRUNC, O_WRONLY | O_CREAT | O_APPEND, O_RDWR | O_CREAT,
                             O_RDWR | O_CREAT | O_EXCL};
  // The system would open what comes before a zero, which is another file.
  if (path.contains('\0')) {
    errno = EINVAL;
    return -1;
  }
  return uninterrupted([&] { return ::open(path.c_str(), flags[std::to_underlying(mode)] | O_CLOEXEC, 0666); });
}

/// `call(fd)` on the blocking pool, if the file is open.
template <class T, class Call>
task<result<T>> offload_on(const file& target, Call call) {
  return offload<T>([&target, call] {
    result<T> refused;
    refused.error = errc::closed;
    return target.is_open() ? call(target.native_handle()) : refused;
  });
}

result<std::string> read_whole(const std::string& path, std::size_t limit) {
  constexpr std::size_t largest_step = std::size_t{1024} * 1024;
  const detail::unique_fd fd(open_path(path, file_mode::read));
  struct stat facts{};
  if (fd.get() < 0 || ::fstat(fd.get(), &facts) < 0) return {{}, last_error()};
  const auto expected = static_cast<std::size_t>(facts.st_size);
  if (expected > limit) return {{}, errc::too_long};

  // The size is only a hint: files grow, and those of /proc claim to be empty.
  constexpr std::size_t probe = 4096;
  std::string contents;
  contents.reserve(expected + probe);
  for (;;) {
    throw_if_cancelled();
    const std::size_t held = contents.size();
    const std::size_t step = std::min(held <= expected ? expected + probe - held : held, largest_step);
    result<std::size_t> got;
    contents.resize_and_overwrite(held + step, [&](char* room, std::size_t /*size*/) {
      got = count_of(uninterrupted([&] { return ::read(fd.get(), room + held, step); }));
      return held + got.value;
    });
    if (!got) return {{}, got.error};
    if (got.value == 0) return {std::move(contents)};
    if (contents.size() > limit) return {{}, errc::too_long};
  }
}

result<> write_whole(const std::string& path, bytes data) {
  detail::unique_fd fd(open_path(path, file_mode::write));
  if (fd.get() < 0) return {last_error()};
  while (!data.empty()) {
    const result<std::size_t> written = count_of(detail::write_without_signal(fd.get(), data));
    if (!written) return {written.error};
    data.remove_prefix(written.value);
  }
  return {error_of(::close(fd.release()))};
}

}  // namespace

file::~file() {
  if (fd_ >= 0) ::close(fd_);
}

task_operation<file> file::open(const std::string& path, file_mode mode) {
  auto call = [path, mode] {
    result<file> opened;
    opened.value.fd_ = open_path(path, mode);
    opened.error = error_of(opened.value.fd_);
    return opened;
  };
  return {offload<file>(std::move(call)), "opening", path};
}

task<result<std::size_t>> file::read_bytes(buffer room) {
  return offload_on<std::size_t>(
      *this, [room](int fd) { return count_of(uninterrupted([&] { return ::read(fd, room.data(), room.size()); })); });
}

task<result<std::size_t>> file::write_bytes(bytes data) {
  return offload_on<std::size_t>(*this, [data](int fd) { return count_of(detail::write_without_signal(fd, data)); });
}

task<result<>> file::end_output() { co_return {}; }

task_operation<std::size_t> file::read_at(std::uint64_t offset, buffer room) {
  auto call = [offset, room](int fd) -> result<std::size_t> {
    std::size_t filled = 0;
    while (filled < room.size()) {
      const result<std::size_t> got = count_of(uninterrupted(
          [&] { return ::pread(fd, &room[filled], room.size() - filled, static_cast<off_t>(offset + filled)); }));
      if (got.value == 0) return {filled, got.error};
      filled += got.value;
    }
    return {filled};
  };
  return {offload_on<std::size_t>(*this, call), "reading a file"};
}

task_operation<> file::write_at(std::uint64_t offset, bytes data) {
  auto call = [offset, data](int fd) -> result<> {
    for (std::size_t done = 0; done < data.size();) {
      const result<std::size_t> written = count_of(uninterrupted(
          [&] { return ::pwrite(fd, &data[done], data.size() - done, static_cast<off_t>(offset + done)); }));
      if (!written) return {written.error};
      done += written.value;
    }
    return {};
  };
  return {offload_on<void>(*this, call), "writing a file"};
}

task_operation<std::uint64_t> file::size() {
  auto call = [](int fd) -> result<std::uint64_t> {
    struct stat facts{};
    if (::fstat(fd, &facts) < 0) return {0, last_error()};
    return {static_cast<std::uint64_t>(facts.st_size)};
  };
  return {offload_on<std::uint64_t>(*this, call), "measuring a file"};
}

task_operation<> file::sync() {
  return {offload_on<void>(*this, [](int fd) { return result<>{error_of(::fsync(fd))}; }), "syncing a file"};
}

task_operation<> file::close() {
  auto call = [this] { return is_open() ? result<>{error_of(::close(std::exchange(fd_, -1)))} : result<>{}; };
  return {offload<void>(call), "closing a file"};
}

task_operation<std::string> read_file(const std::string& path, std::size_t limit) {
  return {offload<std::string>([path, limit] { return read_whole(path, limit); }), "reading", path};
}

task_operation<> write_file(const std::string& path, bytes data) {
  return {offload<void>([path, data] { return write_whole(path, data); }), "writing", path};
}

}  // namespace heddle::io
