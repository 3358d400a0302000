#include "lazy_poller.hpp"

#include <heddle/dispatchers/poller.hpp>
#include <heddle/failure.hpp>

#include <asio/executor_work_guard.hpp>
#include <asio/post.hpp>
#include <asio/steady_timer.hpp>

#include <array>
#include <cstddef>
#include <utility>

namespace heddle::detail {

namespace {

/// Room for the one handler that wakes the loop, so that waking cannot fail.
struct wake_slot {
  alignas(std::max_align_t) std::array<std::byte, 128> bytes;
  std::atomic<bool> queued = false;
};

template <class T>
struct wake_allocator {
  using value_type = T;

  explicit wake_allocator(wake_slot* memory) noexcept : slot(memory) {}
  template <class U>
  wake_allocator(const wake_allocator<U>& other) noexcept : slot(other.slot) {}  // NOLINT(google-explicit-constructor)

  T* allocate(std::size_t /*one*/) {
    static_assert(sizeof(T) <= sizeof slot->bytes);
    return reinterpret_cast<T*>(slot->bytes.data());
  }
  void deallocate(T* /*memory*/, std::size_t /*one*/) noexcept {}
  bool operator==(const wake_allocator&) const = default;

  wake_slot* slot;
};

struct wake_handler {
  using allocator_type = wake_allocator<void>;
  [[nodiscard]] allocator_type get_allocator() const noexcept { return allocator_type(slot); }
  // An exchange, so that the loop sees the post of a waker that found this still queued.
  void operator()() const noexcept { slot->queued.exchange(false); }

  wake_slot* slot;
};

}  // namespace

struct lazy_poller::reactor {
  void interrupt() noexcept {
    if (!wake.queued.exchange(true)) asio::post(context, wake_handler{&wake});
  }

  wake_slot wake;
  asio::io_context context{1};
  asio::executor_work_guard<asio::io_context::executor_type> work{context.get_executor()};
  asio::steady_timer alarm{context};
  time_point alarm_at = never;
  poller shown{context};
};

lazy_poller::~lazy_poller() { delete reactor_.load(); }

poller& lazy_poller::open() {
  if (reactor* opened = reactor_.load(std::memory_order_acquire)) return opened->shown;
  const std::lock_guard held(mutex_);
  if (reactor_.load() == nullptr) reactor_ = new reactor;
  // A thread that was woken on its way to sleep will now sleep in Asio, where it does not look at the flag.
  if (std::exchange(wake_pending_, false)) reactor_.load()->interrupt();
  woken_.notify_one();
  return reactor_.load()->shown;
}

void lazy_poller::poll(reactor& opened) noexcept try { opened.context.poll(); } catch (...) {
  report_failure(std::current_exception());
}

void lazy_poller::wait_until(time_point deadline) noexcept try {
  reactor* opened = reactor_.load(std::memory_order_acquire);
  if (opened == nullptr) {
    std::unique_lock held(mutex_);
    const auto roused = [&] { return std::exchange(wake_pending_, false) || reactor_.load() != nullptr; };
    if (deadline == never) return woken_.wait(held, roused);
    woken_.wait_until(held, deadline, roused);
    return;
  }

  // An alarm that is set too early is left to ring: that is cheaper than moving it each time a timeout is dropped.
  if (deadline < opened->alarm_at) {
    opened->alarm_at = never;  // The next line takes the old alarm away, and the one after may throw.
    opened->alarm.expires_at(deadline);
    opened->alarm.async_wait([opened](const std::error_code& error) {
      if (!error) opened->alarm_at = never;
    });
    opened->alarm_at = deadline;
  }
  opened->context.run_one();
} catch (...) {
  report_failure(std::current_exception());
}

void lazy_poller::wake() noexcept {
  reactor* opened = reactor_.load(std::memory_order_acquire);
  if (opened == nullptr) {
    const std::lock_guard held(mutex_);
    opened = reactor_.load();
    wake_pending_ = opened == nullptr;
  }
  opened != nullptr ? opened->interrupt() : woken_.notify_one();
}

}  // namespace heddle::detail
