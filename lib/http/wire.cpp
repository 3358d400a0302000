#include "wire.hpp"

#include <heddle/time.hpp>

namespace heddle::http::detail {
namespace {

// A client that has sent nothing for this long has nothing more on its way.
constexpr auto linger_silence = std::chrono::milliseconds(500);

// Gives the result of `operation`, or nothing if the deadline came first. A late success counts for nothing, or a
// client that always has a byte ready would never time out.
template <class Operation>
task<std::optional<call_result_t<Operation>>> until(time_point deadline, Operation operation) {
  timeout_block patience(deadline);
  auto ended = co_await patience.run(operation);
  if (patience.was_cancelled_directly() && !ended.failed()) co_return std::nullopt;
  co_return co_await std::move(ended);
}

}  // namespace

void wire::detach() {
  // After a reset the kernel drops what the client never read, instead of offering it for minutes.
  if (broken_) connection_->socket().abort();
  in.clear();
  out.clear();
  next_read_ = smallest_read;
  broken_ = false;
}

wire::input wire::try_fill() {
  const std::span<char> room = in.prepare(next_read_);
  secure_connection* const secure = connection_->secure();
  const io::result<std::size_t> got = secure != nullptr ? secure->try_read(room) : connection_->socket().try_read(room);
  if (!got) return got.would_block() ? input::none_yet : input::broken;
  in.commit(got.value);
  next_read_ = got.value == room.size() ? std::min(2 * room.size(), largest_read) : smallest_read;
  return got.value == 0 ? input::ended : input::arrived;
}

task<wire::input> wire::fill(time_point deadline) {
  // A client that is never short of bytes must not keep the loop to itself.
  co_await yield();
  const auto wait = [this]() -> task<bool> {
    co_return bool(co_await connection_->socket().wait_readable().no_throw());
  };
  for (;;) {
    if (const input got = try_fill(); got != input::none_yet) co_return got;
    const std::optional<bool> readable = co_await until(deadline, wait);
    if (!readable) {
      // After a stall the loop runs its timers before it polls, so the bytes may have come in time.
      const input last = try_fill();
      co_return last == input::none_yet ? input::late : last;
    }
    if (!*readable) co_return input::broken;
  }
}

bool wire::try_flush() {
  if (!out.empty() && !broken_ && connection_->secure() == nullptr) {
    const io::result<std::size_t> wrote = connection_->socket().try_write(out.view());
    broken_ = !wrote && !wrote.would_block();
    out.consume(wrote.value);
  }
  return out.empty();
}

task<bool> wire::flush(std::string_view more) {
  if (more.empty()) try_flush();
  while (!broken_ && !(out.empty() && more.empty())) {
    const std::optional<bool> wrote = co_await until(progress_deadline(), [&] { return write_some(more); });
    broken_ = !wrote.value_or(false);
  }
  co_return !broken_;
}

task<bool> wire::write_some(std::string_view& more) {
  io::result<std::size_t> wrote;
  if (secure_connection* const secure = connection_->secure()) {
    wrote = co_await secure->stream().write_some(out.empty() ? more : out.view()).no_throw();
  } else {
    wrote = co_await connection_->socket().write_some(out.view(), more).no_throw();
  }
  const std::size_t from_out = std::min(wrote.value, out.size());
  out.consume(from_out);
  more.remove_prefix(wrote.value - from_out);
  more_written_ += wrote.value - from_out;
  co_return bool(wrote);
}

task<> wire::close(bool linger) {
  if (!co_await flush()) co_return;
  if (secure_connection* const secure = connection_->secure()) {
    co_await until(progress_deadline(), [&] { return secure->stream().shutdown().no_throw(); });
  }
  if (!linger) co_return;
  connection_->socket().shutdown_send();
  for (const time_point end = progress_deadline(); now() < end;) {
    in.clear();
    if (co_await fill(now() + linger_silence) != input::arrived) break;
  }
}

}  // namespace heddle::http::detail
