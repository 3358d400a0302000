#pragma once

#include <heddle/flow/flow.hpp>
#include <heddle/intrusive_list.hpp>
#include <heddle/suspension.hpp>
#include <heddle/sync/overflow.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

namespace heddle::detail {

/// The bookkeeping of a hot flow: a ring of numbered items, each kept until every reader has had it and it is no longer
/// among the newest `replay`. All of it is under one lock, and a wait is for any change at all.
class broadcast_core {
 public:
  class change_wait;

  /// Holds the lock. If told that something changed, it wakes the waiters once it has let go.
  class access {
   public:
    explicit access(broadcast_core& shared) : shared_(shared) { shared.mutex_.lock(); }
    access(const access&) = delete;
    access& operator=(const access&) = delete;
    ~access();

    void changed() noexcept;

    /// Awaited once the lock is gone, this ends at the first change after the present one.
    [[nodiscard]] change_wait next_change() const noexcept;

   private:
    broadcast_core& shared_;
    intrusive_list<change_wait> woken_;
  };

  class change_wait final : public suspension, public list_node<change_wait> {
   public:
    change_wait(broadcast_core& shared, std::uint64_t seen) noexcept : shared_(shared), seen_(seen) {}

    void start();
    bool cancel() noexcept override;
    [[nodiscard]] const char* what() const noexcept override { return "a hot flow"; }

   private:
    broadcast_core& shared_;
    std::uint64_t seen_;
  };

  /// Ends every collector once it has had its items. Gives false if already closed.
  bool close(std::exception_ptr with = nullptr) noexcept;

  [[nodiscard]] std::size_t reader_count();
  [[nodiscard]] std::uint64_t drop_count();

  /// Waits until there are `count` readers, or this is closed.
  task<> await_readers(std::size_t count);

 protected:
  /// Throws `std::invalid_argument` for sizes that leave no room for an item.
  broadcast_core(std::ptrdiff_t replay_size, std::ptrdiff_t buffer_size, overflow policy);
  ~broadcast_core() = default;

  const std::size_t replay_;
  const std::size_t capacity_;
  const overflow when_full_;
  std::uint64_t oldest_ = 0;  // The ring holds the items from `oldest_` up to `next_`.
  std::uint64_t next_ = 0;
  std::uint64_t dropped_ = 0;
  std::size_t readers_ = 0;
  std::exception_ptr failure_;
  bool closed_ = false;

 private:
  std::mutex mutex_;
  std::uint64_t changes_ = 0;
  intrusive_list<change_wait> waiters_;
};

template <class T>
class broadcast : public broadcast_core {
 public:
  broadcast(std::ptrdiff_t replay_size, std::ptrdiff_t buffer_size, overflow policy)
      : broadcast_core(replay_size, buffer_size, policy) {}

  [[nodiscard]] bool closed(const access& /*held*/) const noexcept { return closed_; }

  /// The last item pushed. Only if it is still kept, as it is with a replay.
  [[nodiscard]] const T& newest(const access& /*held*/) noexcept { return *at(next_ - 1).item; }

  /// Gives false, and leaves `item` alone, if the emitter has to wait.
  bool push(T& item, access& held) {
    if (readers_ == 0 && replay_ == 0) return true;
    const bool full = next_ - oldest_ == capacity_;
    const bool unread = full && at(oldest_).unread != 0;
    if (unread && when_full_ == overflow::wait) return false;
    if (unread) ++dropped_;
    if (unread && when_full_ == overflow::drop_newest) return true;

    // The new item gets a slot of its own, so that nothing is lost if its constructor throws.
    if (next_ - oldest_ == ring_.size()) grow();
    at(next_).item.emplace(std::move(item));
    at(next_++).unread = readers_;
    if (full) at(oldest_++).item.reset();
    trim();
    held.changed();
    return true;
  }

  /// The flow that reads `shared`.
  static flow<T> reading(std::shared_ptr<broadcast> shared) {
    return flow<T>::running(true, [shared = std::move(shared)](sink<T>& out) { return shared->read(out); });
  }

 private:
  struct slot {
    std::optional<T> item;
    std::size_t unread = 0;
  };

  class reader {
   public:
    explicit reader(broadcast& shared) : shared_(shared) {
      access held(shared);
      cursor_ = shared.next_ - std::min<std::uint64_t>(shared.replay_, shared.next_ - shared.oldest_);
      for (std::uint64_t number = cursor_; number != shared.next_; ++number) ++shared.at(number).unread;
      ++shared.readers_;
      held.changed();
    }
    reader(const reader&) = delete;
    reader& operator=(const reader&) = delete;
    ~reader() {
      access held(shared_);
      for (cursor_ = std::max(cursor_, shared_.oldest_); cursor_ != shared_.next_;) --shared_.at(cursor_++).unread;
      --shared_.readers_;
      shared_.trim();
      held.changed();
    }

    /// Takes the next item, or gives what to wait for, or neither at the end.
    std::optional<change_wait> take(std::optional<T>& item) {
      access held(shared_);
      cursor_ = std::max(cursor_, shared_.oldest_);
      if (cursor_ == shared_.next_) {
        if (!shared_.closed_) return held.next_change();
        if (shared_.failure_) std::rethrow_exception(shared_.failure_);
        return std::nullopt;
      }
      slot& next = shared_.at(cursor_);
      item.emplace(std::as_const(*next.item));
      const bool blocked_emitters =
          shared_.next_ - cursor_++ == shared_.capacity_ && shared_.when_full_ == overflow::wait;
      if (--next.unread == 0 && blocked_emitters) held.changed();
      shared_.trim();
      return std::nullopt;
    }

   private:
    broadcast& shared_;
    std::uint64_t cursor_ = 0;
  };

  task<> read(sink<T>& out) {
    for (reader self(*this);;) {
      co_await cancellation_point();
      std::optional<T> item;
      if (std::optional<change_wait> change = self.take(item)) {
        co_await *change;
      } else if (!item) {
        co_return;
      } else if (delivery rest = out.accept(std::move(*item))) {
        co_await *rest;
      }
    }
  }

  /// The ring's size is a power of two.
  slot& at(std::uint64_t number) noexcept { return ring_[number & (ring_.size() - 1)]; }

  void grow() {
    std::vector<slot> larger(std::max<std::size_t>(1, 2 * ring_.size()));
    for (std::uint64_t number = oldest_; number != next_; ++number) {
      slot& moved = larger[number & (larger.size() - 1)];
      moved.item.emplace(std::move_if_noexcept(*at(number).item));
      moved.unread = at(number).unread;
    }
    ring_.swap(larger);
  }

  void trim() noexcept {
    while (next_ - oldest_ > replay_ && at(oldest_).unread == 0) at(oldest_++).item.reset();
  }

  std::vector<slot> ring_;
};

}  // namespace heddle::detail
