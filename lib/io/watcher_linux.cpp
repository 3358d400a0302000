// One edge-triggered epoll set for each poller, which Asio's reactor watches as a single descriptor.
//
// Asio's own sockets cost an `epoll_ctl` for each wait without a buffer, or else a `recv` that finds nothing; they keep
// about 200 bytes and a mutex each, and cannot see a hang-up behind unread data.

#include "watcher.hpp"

#include <heddle/dispatchers/poller.hpp>

#include "descriptor_state.hpp"

#include <asio/detail/reactor.hpp>
#include <asio/detail/reactor_op.hpp>

#include <sys/epoll.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <deque>
#include <memory>
#include <mutex>
#include <span>

namespace heddle::io::detail {

namespace {

std::uint8_t readiness_of(std::uint32_t events) noexcept {
  std::uint8_t found = 0;
  if ((events & EPOLLIN) != 0) found |= can_read;
  if ((events & EPOLLOUT) != 0) found |= can_write;
  if ((events & EPOLLPRI) != 0) found |= had_urgent_data;
  if ((events & EPOLLRDHUP) != 0) found |= can_read | peer_closed;
  if ((events & (EPOLLERR | EPOLLHUP)) != 0) found |= can_read | can_write | peer_closed | broken;
  return found;
}

class epoll_set final : public watcher {
 public:
  epoll_set() : epoll_(::epoll_create1(EPOLL_CLOEXEC)) {
    if (epoll_ < 0) throw std::system_error(errno, std::system_category());
  }
  epoll_set(const epoll_set&) = delete;
  epoll_set& operator=(const epoll_set&) = delete;
  ~epoll_set() { close(); }

  [[nodiscard]] int native_handle() const noexcept { return epoll_; }

  /// `self` is this object, which each watch keeps alive.
  watch* add(const std::shared_ptr<epoll_set>& self, const poller& host, int fd, descriptor_state& target) {
    watch* added = nullptr;
    {
      const std::lock_guard held(mutex_);
      if (unused_ == nullptr) {
        unused_ = &watches_.emplace_back(watch{.owner = this, .index = static_cast<std::uint32_t>(watches_.size())});
      }
      added = std::exchange(unused_, unused_->next);
      added->target = &target;
      host_.store(&host, std::memory_order_relaxed);
      if (used_++ == 0) kept_alive_ = self;
    }
    epoll_event wanted{.events = EPOLLIN | EPOLLOUT | EPOLLPRI | EPOLLRDHUP | EPOLLET,
                       .data = {.u64 = std::uint64_t{added->generation} << 32U | added->index}};
    if (::epoll_ctl(epoll_, EPOLL_CTL_ADD, fd, &wanted) == 0) return added;
    const int error = errno;
    remove(*added, -1);
    errno = error;
    return nullptr;
  }

  void remove(watch& ended, int fd) noexcept {
    std::shared_ptr<epoll_set> last_use;
    const std::lock_guard held(mutex_);
    if (fd >= 0 && epoll_ >= 0) ::epoll_ctl(epoll_, EPOLL_CTL_DEL, fd, nullptr);
    ended.target = nullptr;
    ++ended.generation;
    ended.next = std::exchange(unused_, &ended);
    if (--used_ == 0) last_use = std::move(kept_alive_);
  }

  // Asio hears of this set only at its edges, so nothing may be left in it.
  void report() noexcept {
    std::array<epoll_event, 256> events;
    for (std::size_t count = events.size(); count == events.size();) {
      count = static_cast<std::size_t>(std::max(::epoll_wait(epoll_, events.data(), events.size(), 0), 0));
      run_queue woken;
      {
        const std::lock_guard held(mutex_);
        for (const epoll_event& event : std::span(events.data(), count)) {
          const watch& named = watches_[static_cast<std::uint32_t>(event.data.u64)];
          if (named.generation == event.data.u64 >> 32U) named.target->note(readiness_of(event.events), woken);
        }
      }
      descriptor_state::resume(woken);
    }
  }

  void close() noexcept {
    const std::lock_guard held(mutex_);
    host_.store(nullptr, std::memory_order_relaxed);
    if (epoll_ >= 0) ::close(std::exchange(epoll_, -1));
  }

 private:
  int epoll_;
  std::mutex mutex_;  // Taken once for a batch of events, and before any descriptor's lock.
  std::deque<watch> watches_;
  watch* unused_ = nullptr;
  std::size_t used_ = 0;
  std::shared_ptr<epoll_set> kept_alive_;
};

/// Registers the set as Asio does its own signal pipe. Unlike a pending `async_wait`, that needs no `epoll_ctl` after
/// each batch, and does not count as work, which would keep a user's `io_context::run` from returning.
class watch_service final : public asio::execution_context::service, private asio::detail::reactor_op {
 public:
  static inline asio::execution_context::id id;

  explicit watch_service(asio::execution_context& owner)
      : service(owner),
        reactor_op({}, &on_ready, [](void*, asio::detail::operation*, const asio::error_code&, std::size_t) {}),
        reactor_(asio::use_service<asio::detail::reactor>(owner)) {
    reactor_.init_task();
    const int error = reactor_.register_internal_descriptor(asio::detail::reactor::read_op, set->native_handle(),
                                                            registration_, this);
    if (error != 0) {
      shutdown();
      throw std::system_error(error, std::system_category());
    }
  }
  watch_service(const watch_service&) = delete;
  watch_service& operator=(const watch_service&) = delete;
  // When two threads make the service at once, Asio destroys the loser's without shutting it down.
  ~watch_service() override { watch_service::shutdown(); }

  const std::shared_ptr<epoll_set> set = std::make_shared<epoll_set>();

 private:
  static status on_ready(reactor_op* self) {
    static_cast<watch_service*>(self)->set->report();
    return not_done;
  }

  void shutdown() override {
    if (registration_ == nullptr) return;
    reactor_.deregister_internal_descriptor(set->native_handle(), registration_);
    reactor_.cleanup_descriptor_data(registration_);
    set->close();
  }

  asio::detail::reactor& reactor_;
  asio::detail::reactor::per_descriptor_data registration_ = nullptr;
};

}  // namespace

watch* start_watching(poller& host, int fd, descriptor_state& target) noexcept {
  try {
    const auto& set = asio::use_service<watch_service>(static_cast<asio::execution_context&>(host.context())).set;
    return set->add(set, host, fd, target);
  } catch (const std::system_error& failure) {
    errno = failure.code().value();
  } catch (const std::bad_alloc&) {
    errno = ENOMEM;
  }
  return nullptr;
}

void stop_watching(watch& ended, int fd) noexcept { static_cast<epoll_set*>(ended.owner)->remove(ended, fd); }

}  // namespace heddle::io::detail
