#pragma once

#include <heddle/task.hpp>

#include <cstdint>
#include <string_view>
#include <utility>

#include "byte_buffer.hpp"
#include "connection.hpp"

namespace heddle::http::detail {

/// A connection's bytes in both directions, with or without TLS, and the time limits on moving them.
/// One task may read while another writes.
class wire {
 public:
  enum class input : std::uint8_t { arrived, none_yet, ended, late, broken };

  explicit wire(duration progress_timeout) : progress_timeout_(progress_timeout) {}

  void attach(connection& served) { connection_ = &served; }
  void detach();

  /// Adds to `in` what has arrived. It makes one system call at most.
  input try_fill();
  /// As `try_fill`, waiting until `deadline` if there is nothing yet.
  task<input> fill(time_point deadline);

  /// Writes what of `out` it can without waiting, and says whether that was all.
  bool try_flush();
  /// Writes `out`, which nobody may change meanwhile, and then `more`. Gives false if the connection is broken or the
  /// client has stopped reading. If cancelled, `out` holds what was not written.
  task<bool> flush(std::string_view more = {});

  /// Flushes and ends the connection. With `linger`, it reads on for a while: closing with input unread would send a
  /// reset, which can destroy the response before the client has read it.
  task<> close(bool linger);

  /// How many bytes `flush` has written of what it was given as `more`, since this was last called.
  std::size_t take_count() { return std::exchange(more_written_, 0); }

  [[nodiscard]] time_point progress_deadline() const { return time_after(now(), progress_timeout_); }

  byte_buffer in;
  byte_buffer out;

 private:
  static constexpr std::size_t smallest_read = 1024;
  static constexpr std::size_t largest_read = std::size_t{64} * 1024;

  task<bool> write_some(std::string_view& more);

  connection* connection_ = nullptr;
  duration progress_timeout_;
  std::size_t next_read_ = smallest_read;
  std::size_t more_written_ = 0;
  bool broken_ = false;
};

}  // namespace heddle::http::detail
