#pragma once

#include <heddle/io/bytes.hpp>
#include <heddle/io/result.hpp>

#include <cstddef>

namespace heddle::io {

/// What TCP and Unix sockets, pipes, TLS streams and files have in common, for code that works with any of them.
/// A stream, and the memory given to it, must outlive the operation.
class byte_stream {
 public:
  virtual ~byte_stream() = default;

  /// Waits for at least one byte, and gives how many it read: zero at the end of the stream, or if there is no room.
  /// If cancelled, no byte was taken.
  task_operation<std::size_t> read_some(buffer room) { return {read_bytes(room), "a read"}; }

  /// Waits until at least one byte is accepted, and gives how many were. If cancelled, none was.
  task_operation<std::size_t> write_some(bytes data) { return {write_bytes(data), "a write"}; }

  /// Writes all of `data`. After an error or a cancellation, some first part of it may have been written: where the
  /// stream is to be used further, call `write_some` in a loop and keep count.
  task_operation<> write_all(bytes data) { return {write_all_bytes(data), "a write"}; }

  /// Tells the other side that nothing more will be written. Reading goes on. If cancelled, it may be called again.
  task_operation<> shutdown() { return {end_output(), "a shutdown"}; }

 protected:
  byte_stream() = default;
  byte_stream(const byte_stream&) = default;
  byte_stream& operator=(const byte_stream&) = default;

  /// What a stream implements, keeping the promises of `read_some`, `write_some` and `shutdown`.
  virtual task<result<std::size_t>> read_bytes(buffer room) = 0;
  virtual task<result<std::size_t>> write_bytes(bytes data) = 0;
  virtual task<result<>> end_output() = 0;

  /// By default, `write_bytes` in a loop.
  virtual task<result<>> write_all_bytes(bytes data);
};

}  // namespace heddle::io
