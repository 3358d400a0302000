#pragma once

#include <heddle/io/byte_stream.hpp>
#include <heddle/io/descriptor.hpp>

#include <cstddef>

namespace heddle::io {

namespace detail {

class read_wait : public descriptor_wait {
 public:
  read_wait(descriptor_state* source, buffer room) noexcept
      : descriptor_wait(source, can_read, room.empty() ? style::insists : style::calls), room_(room) {}
  [[nodiscard]] const char* what() const noexcept override { return "a read"; }
  io::result<std::size_t> result() const noexcept { return {count_, error()}; }

 private:
  progress attempt(int fd) noexcept final;

  buffer room_;
  std::size_t count_ = 0;
};

class write_wait : public descriptor_wait {
 public:
  write_wait(descriptor_state* sink, bytes data, bytes more, bool whole = false) noexcept
      : descriptor_wait(sink, can_write), whole_(whole), data_(data), more_(more) {}
  [[nodiscard]] const char* what() const noexcept override { return "a write"; }
  io::result<std::size_t> result() const noexcept { return {count_, error()}; }

 private:
  progress attempt(int fd) noexcept final;

  bool whole_;
  bytes data_;
  bytes more_;
  std::size_t count_ = 0;
};

class write_all_wait : public write_wait {
 public:
  write_all_wait(descriptor_state* sink, bytes data, bytes more) noexcept : write_wait(sink, data, more, true) {}
  io::result<> result() const noexcept { return {error()}; }
};

}  // namespace detail

/// A byte stream that the system carries: a connected socket or a pipe. Its operations allocate nothing.
/// Writing to a peer that has gone is an error, and raises no SIGPIPE.
class descriptor_stream : public byte_stream, public descriptor {
 public:
  /// Waits for at least one byte, and gives how many it read: zero at the end of the stream, or if there is no room.
  /// If cancelled, no byte was taken.
  operation<detail::read_wait> read_some(buffer room) noexcept { return {state(), room}; }

  /// Waits until at least one byte of `data` followed by `more` is accepted, and gives how many were.
  /// If cancelled, none was.
  operation<detail::write_wait> write_some(bytes data, bytes more = {}) noexcept { return {state(), data, more}; }

  /// Writes all of `data`, then all of `more`. After an error or a cancellation, some first part may have been written:
  /// where the stream is to be used further, call `write_some` in a loop and keep count.
  operation<detail::write_all_wait> write_all(bytes data, bytes more = {}) noexcept { return {state(), data, more}; }

  /// As `read_some` and `write_some`, but where they would wait, the result says `would_block()`.
  /// Callable outside a task.
  result<std::size_t> try_read(buffer room) noexcept;
  result<std::size_t> try_write(bytes data, bytes more = {}) noexcept;

 protected:
  descriptor_stream() = default;
  descriptor_stream(int fd, detail::descriptor_kind kind) : descriptor(fd, kind) {}

 private:
  task<result<std::size_t>> read_bytes(buffer room) final;
  task<result<std::size_t>> write_bytes(bytes data) final;
};

}  // namespace heddle::io
