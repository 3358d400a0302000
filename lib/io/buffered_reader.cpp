#include <heddle/io/buffered_reader.hpp>

#include <heddle/cancellation.hpp>

#include <algorithm>
#include <cstring>

// Each operation starts with a cancellation point, since it may find all that it needs in the buffer.

namespace heddle::io {

namespace {

constexpr std::size_t usual_capacity = std::size_t{16} * 1024;
constexpr std::size_t largest_kept = 8 * usual_capacity;

}  // namespace

task<result<std::size_t>> buffered_reader::fill() {
  const std::size_t held = end_ - begin_;
  // A source that fills whatever it is offered, such as a file, is cheaper to read in larger pieces.
  const bool wants_more = filled_up_ && capacity_ < largest_kept;
  if (wants_more || capacity_ - end_ <= capacity_ / 4) {
    if (wants_more || held >= capacity_ / 2) {
      const std::size_t capacity = std::max(capacity_ * 2, usual_capacity);
      auto larger = std::make_unique_for_overwrite<char[]>(capacity);
      buffered().copy(larger.get(), held);
      storage_ = std::move(larger);
      capacity_ = capacity;
    } else {
      std::memmove(storage_.get(), storage_.get() + begin_, held);
    }
    begin_ = 0;
    end_ = held;
  }
  const result<std::size_t> got = co_await source_->read_some({storage_.get() + end_, capacity_ - end_}).no_throw();
  end_ += got.value;
  filled_up_ = end_ == capacity_;
  co_return got;
}

void buffered_reader::consume(std::size_t count) noexcept {
  begin_ += count;
  if (begin_ != end_) return;
  begin_ = end_ = 0;
  if (capacity_ > largest_kept) {
    storage_.reset();
    capacity_ = 0;
  }
}

std::string buffered_reader::take(std::size_t count, std::size_t dropped) {
  std::string taken(buffered().substr(0, count));
  consume(count + dropped);
  return taken;
}

task<result<std::size_t>> buffered_reader::take_some(buffer room) {
  co_await cancellation_point();
  if (buffered().empty()) {
    if (room.empty() || room.size() >= usual_capacity) co_return co_await source_->read_some(room).no_throw();
    const result<std::size_t> got = co_await fill();
    if (!got) co_return got;
  }
  const std::size_t count = buffered().copy(room.data(), room.size());
  consume(count);
  co_return {count};
}

task<result<std::string>> buffered_reader::take_exactly(std::size_t count) {
  co_await cancellation_point();
  while (buffered().size() < count) {
    const result<std::size_t> got = co_await fill();
    if (got.value == 0) co_return {{}, got ? errc::unexpected_end : got.error};
  }
  co_return {take(count)};
}

task<result<std::optional<std::string>>> buffered_reader::take_until(std::string delimiter, std::size_t limit,
                                                                     bool as_line) {
  co_await cancellation_point();
  if (delimiter.empty()) co_return {{}, std::make_error_code(std::errc::invalid_argument)};
  for (std::size_t searched = 0;;) {
    const std::string_view held = buffered();
    const std::size_t place = held.find(delimiter, searched);
    const bool found = place != std::string_view::npos;
    // A delimiter may begin in what is held and end in what is to come.
    searched = found ? place : held.size() - std::min(held.size(), delimiter.size() - 1);
    const std::size_t length = as_line && held.substr(0, searched).ends_with('\r') ? searched - 1 : searched;
    if (length > limit) co_return {{}, errc::too_long};
    if (found) co_return {take(length, place - length + delimiter.size())};

    const result<std::size_t> got = co_await fill();
    if (got.value != 0) continue;
    if (!got || buffered().empty()) co_return {{}, got.error};
    if (!as_line) co_return {{}, errc::unexpected_end};
    if (buffered().size() > limit) co_return {{}, errc::too_long};
    co_return {take(buffered().size())};
  }
}

task<result<std::string>> buffered_reader::take_rest(std::size_t limit) {
  co_await cancellation_point();
  while (buffered().size() <= limit) {
    const result<std::size_t> got = co_await fill();
    if (!got) co_return {{}, got.error};
    if (got.value == 0) co_return {take(buffered().size())};
  }
  co_return {{}, errc::too_long};
}

}  // namespace heddle::io
