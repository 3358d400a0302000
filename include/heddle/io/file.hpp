#pragma once

#include <heddle/io/byte_stream.hpp>

#include <cstdint>
#include <limits>
#include <string>
#include <utility>

namespace heddle::io {

/// How to open a file. One that is made gets the permissions 0666, less the process's umask.
enum class file_mode : std::uint8_t {
  read,        ///< It must exist.
  write,       ///< It is made or emptied.
  append,      ///< It is made if need be, and each write goes to its end.
  update,      ///< For reading and writing. It is made if need be, and keeps its contents.
  create_new,  ///< For reading and writing. It must not exist.
};

/// A file whose system calls run on the blocking pool. Each operation is a hop there and back, so use large buffers.
///
/// A cancelled operation that has not started has no effect. One that has is waited for, and gives its result.
/// `read_some` and `write_some` share a position. Any number of tasks may use `read_at` and `write_at` at once.
class file final : public byte_stream {
 public:
  /// A file that is closed.
  file() = default;
  file(file&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  file& operator=(file&& other) noexcept {
    file old(std::move(other));
    std::swap(fd_, old.fd_);
    return *this;
  }
  /// Closes, on the calling thread.
  ~file() override;

  /// Opens the file, which no child process inherits.
  static task_operation<file> open(const std::string& path, file_mode mode = file_mode::read);

  /// Fills `room` from `offset` on, and gives the count, which is less only at the end of the file.
  task_operation<std::size_t> read_at(std::uint64_t offset, buffer room);

  /// Writes all of `data` at `offset`. After an error, some first part may have been written.
  task_operation<> write_at(std::uint64_t offset, bytes data);

  /// The length in bytes.
  task_operation<std::uint64_t> size();

  /// Waits until what was written is on the disk.
  task_operation<> sync();

  /// Closes, and reports an error that the file system had put off. No other operation may be under way.
  task_operation<> close();

  [[nodiscard]] bool is_open() const noexcept { return fd_ >= 0; }

  /// The system's number, or -1.
  [[nodiscard]] int native_handle() const noexcept { return fd_; }

 private:
  task<result<std::size_t>> read_bytes(buffer room) override;
  task<result<std::size_t>> write_bytes(bytes data) override;
  task<result<>> end_output() override;

  int fd_ = -1;
};

/// Gives a file's contents, in one hop to the blocking pool. Fails with `errc::too_long` past `limit`.
/// If cancelled, it stops within a megabyte.
task_operation<std::string> read_file(const std::string& path,
                                      std::size_t limit = std::numeric_limits<std::size_t>::max());

/// Makes or empties a file and writes `data`, in one hop to the blocking pool. If cancelled, it has either not touched
/// the file or goes on to the end. After an error, the file may hold some first part.
task_operation<> write_file(const std::string& path, bytes data);

}  // namespace heddle::io
