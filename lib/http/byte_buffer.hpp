#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <memory>
#include <span>
#include <string_view>

namespace heddle::http::detail {

/// A queue of bytes in one block, which grows on demand and is never zeroed.
class byte_buffer {
 public:
  [[nodiscard]] std::string_view view() const { return {block_.get() + begin_, end_ - begin_}; }
  [[nodiscard]] std::size_t size() const { return end_ - begin_; }
  [[nodiscard]] bool empty() const { return begin_ == end_; }
  [[nodiscard]] std::size_t capacity() const { return capacity_; }

  /// All the free space after the content, at least `wanted` bytes of it. The content may move.
  std::span<char> prepare(std::size_t wanted) {
    if (capacity_ - end_ < wanted) make_room(wanted);
    return {block_.get() + end_, capacity_ - end_};
  }
  void commit(std::size_t count) { end_ += count; }

  void append(std::string_view bytes) {
    std::copy(bytes.begin(), bytes.end(), prepare(bytes.size()).data());
    commit(bytes.size());
  }

  /// The consumed bytes stay where they are until the next `prepare`.
  void consume(std::size_t count) {
    begin_ += count;
    if (empty()) clear();
  }
  void clear() { begin_ = end_ = 0; }

 private:
  static constexpr std::size_t smallest_block = 2048;

  void make_room(std::size_t wanted) {
    const std::string_view content = view();
    if (content.size() + wanted <= capacity_) {
      std::memmove(block_.get(), content.data(), content.size());
    } else {
      const std::size_t capacity = std::max({smallest_block, 2 * capacity_, content.size() + wanted});
      auto larger = std::make_unique_for_overwrite<char[]>(capacity);  // NOLINT(*-avoid-c-arrays)
      std::copy(content.begin(), content.end(), larger.get());
      block_ = std::move(larger);
      capacity_ = capacity;
    }
    begin_ = 0;
    end_ = content.size();
  }

  std::unique_ptr<char[]> block_;  // NOLINT(*-avoid-c-arrays)
  std::size_t capacity_ = 0;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
};

}  // namespace heddle::http::detail
