#pragma once

#include <heddle/io/byte_stream.hpp>

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace heddle::io {

/// Reads a stream in pieces of a given size, or up to a delimiter. One task at a time may use it.
///
/// An operation that fails or is cancelled takes nothing: what it had read stays here for the next one.
class buffered_reader {
 public:
  static constexpr std::size_t default_limit = std::size_t{64} * 1024;

  /// `source` must outlive the reader, and stay where it is.
  explicit buffered_reader(byte_stream& source) noexcept : source_(&source) {}
  buffered_reader(const buffered_reader&) = delete;
  buffered_reader& operator=(const buffered_reader&) = delete;
  ~buffered_reader() = default;

  /// As `byte_stream::read_some`, giving what is buffered first.
  task_operation<std::size_t> read_some(buffer room) { return {take_some(room), "a read"}; }

  /// Gives `count` bytes, or fails with `errc::unexpected_end`. Memory is taken only as they arrive.
  task_operation<std::string> read_exactly(std::size_t count) { return {take_exactly(count), "a read"}; }

  /// Gives what comes before `delimiter`, which is dropped, or nullopt if the stream ends with nothing left.
  /// Fails with `errc::too_long` once that must exceed `limit`, and with `errc::unexpected_end` if the stream ends
  /// first.
  task_operation<std::optional<std::string>> read_until(std::string delimiter, std::size_t limit = default_limit) {
    return {take_until(std::move(delimiter), limit, false), "a read"};
  }

  /// As `read_until`, for lines that end in `\n` or `\r\n`, of which the last needs no ending.
  task_operation<std::optional<std::string>> read_line(std::size_t limit = default_limit) {
    return {take_until("\n", limit, true), "reading a line"};
  }

  /// Gives all that is left of the stream, or fails with `errc::too_long` if that exceeds `limit`.
  task_operation<std::string> read_to_end(std::size_t limit) { return {take_rest(limit), "a read"}; }

  /// What has been read from the stream and not yet given out. Valid until the next operation.
  [[nodiscard]] std::string_view buffered() const noexcept { return {storage_.get() + begin_, end_ - begin_}; }

 private:
  task<result<std::size_t>> take_some(buffer room);
  task<result<std::string>> take_exactly(std::size_t count);
  task<result<std::optional<std::string>>> take_until(std::string delimiter, std::size_t limit, bool as_line);
  task<result<std::string>> take_rest(std::size_t limit);

  task<result<std::size_t>> fill();
  std::string take(std::size_t count, std::size_t dropped = 0);
  void consume(std::size_t count) noexcept;

  byte_stream* source_;
  std::unique_ptr<char[]> storage_;
  std::size_t capacity_ = 0;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  bool filled_up_ = false;
};

}  // namespace heddle::io
