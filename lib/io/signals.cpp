#include <heddle/io/signals.hpp>

#include "system_calls.hpp"

#include <fcntl.h>

#include <array>
#include <atomic>
#include <bit>
#include <memory>
#include <mutex>
#include <string>

namespace heddle::io {

/// Where the handler leaves signals for one set. A handler may be running on any thread at any time, so an inbox and
/// its pipe are never freed, only reused.
struct detail::signal_inbox {
  std::atomic<std::uint64_t> wanted = 0;
  std::atomic<std::uint64_t> pending = 0;
  std::array<int, 2> bell{};
  signal_inbox* next = nullptr;
  bool in_use = false;
};

namespace {

using detail::signal_inbox;

constexpr int highest_signal = 64;

struct disposition {
  int sets = 0;
  struct sigaction before{};
};

constinit std::atomic<signal_inbox*> inboxes = nullptr;
constinit std::mutex registry_mutex;
constinit std::array<disposition, highest_signal + 1> dispositions{};

constexpr std::uint64_t bit_of(int number) noexcept { return std::uint64_t{1} << (number - 1); }

void on_signal(int number) {
  const int interrupted = errno;
  for (signal_inbox* inbox = inboxes; inbox != nullptr; inbox = inbox->next) {
    if ((inbox->wanted & bit_of(number)) == 0) continue;
    inbox->pending |= bit_of(number);
    // If the pipe is full, the bell is ringing already.
    [[maybe_unused]] const ssize_t rung = ::write(inbox->bell[1], "", 1);
  }
  errno = interrupted;
}

signal_inbox& claim_inbox() {
  signal_inbox* inbox = inboxes;
  while (inbox != nullptr && inbox->in_use) inbox = inbox->next;
  if (inbox == nullptr) {
    auto made = std::make_unique<signal_inbox>();
    if (::pipe2(made->bell.data(), O_NONBLOCK | O_CLOEXEC) < 0) {
      detail::throw_error(detail::last_error(), "making a pipe for signals");
    }
    made->next = inboxes;
    inboxes = inbox = made.release();
  }
  inbox->in_use = true;
  inbox->pending = 0;
  return *inbox;
}

void catch_signal(signal_inbox& inbox, int number) {
  std::error_code error = std::make_error_code(std::errc::invalid_argument);
  if (number >= 1 && number <= highest_signal) {
    if ((inbox.wanted.fetch_or(bit_of(number)) & bit_of(number)) != 0) return;
    disposition& state = dispositions[static_cast<std::size_t>(number)];
    struct sigaction action{};
    action.sa_handler = &on_signal;
    action.sa_flags = SA_RESTART | SA_ONSTACK;
    if (state.sets > 0 || ::sigaction(number, &action, &state.before) == 0) {
      ++state.sets;
      return;
    }
    error = detail::last_error();
    inbox.wanted &= ~bit_of(number);
  }
  detail::throw_error(error, "catching signal", std::to_string(number));
}

void give_back(signal_inbox& inbox) noexcept {
  for (int number = 1; number <= highest_signal; ++number) {
    disposition& state = dispositions[static_cast<std::size_t>(number)];
    if ((inbox.wanted & bit_of(number)) != 0 && --state.sets == 0) ::sigaction(number, &state.before, nullptr);
  }
  inbox.wanted = 0;
  inbox.in_use = false;
}

}  // namespace

detail::progress detail::signal_wait::attempt(int fd) noexcept {
  // The bell is silenced first, so that a signal which is not seen below rings it again.
  std::array<char, 64> rings;
  while (::read(fd, rings.data(), rings.size()) > 0) {
  }
  std::uint64_t pending = inbox_->pending;
  while (pending != 0 && !inbox_->pending.compare_exchange_weak(pending, pending & (pending - 1))) {
  }
  if (pending == 0) return progress::blocked;
  number_ = std::countr_zero(pending) + 1;
  return progress::done;
}

signal_set::signal_set(std::initializer_list<int> numbers) {
  const std::lock_guard held(registry_mutex);
  inbox_ = &claim_inbox();
  try {
    take_over(inbox_->bell[0], detail::descriptor_kind::borrowed);
    for (const int number : numbers) catch_signal(*inbox_, number);
  } catch (...) {
    give_back(*inbox_);
    throw;
  }
}

signal_set::~signal_set() {
  close();
  const std::lock_guard held(registry_mutex);
  give_back(*inbox_);
}

}  // namespace heddle::io
