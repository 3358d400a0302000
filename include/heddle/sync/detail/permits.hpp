#pragma once

#include <heddle/sync/detail/wait_queue.hpp>

#include <cstddef>
#include <optional>
#include <utility>

namespace heddle::detail {

class permit_wait;

/// A count that waiters draw on strictly in turn. A mutex has one permit, and a writer takes all of a shared one's.
class permits {
 public:
  /// `name` is what messages call the owner, such as "a mutex".
  permits(std::ptrdiff_t count, const char* name) noexcept : free_(count), total_(count), name_(name) {}
  permits(const permits&) = delete;
  permits& operator=(const permits&) = delete;
  ~permits();

  [[nodiscard]] bool try_take(std::ptrdiff_t count) noexcept;

  void give_back(std::ptrdiff_t count) noexcept {
    biased_mutex::guard held(lock_);
    free_ += count;
    if (waiters_.empty()) [[likely]] {
      return;
    }
    serve_and_unlock(held);
  }

  /// Adds permits that nobody had taken. Throws `std::overflow_error` if there would be too many.
  void add(std::ptrdiff_t count);

  /// Writes off permits that were taken and will not come back.
  void use_up(std::ptrdiff_t count) noexcept;

  [[nodiscard]] std::ptrdiff_t available() const noexcept;

  /// For the owner's destructor: stops the program unless all of its `count` permits have been given back.
  void expect_back(std::ptrdiff_t count) const noexcept;

 private:
  friend permit_wait;

  bool take_locked(std::ptrdiff_t count) noexcept {
    if (free_ < count || !waiters_.empty()) return false;
    free_ -= count;
    return true;
  }

  void serve_and_unlock(biased_mutex::guard& held) noexcept;

  mutable biased_mutex lock_;
  std::ptrdiff_t free_;
  std::ptrdiff_t total_;  // Free or lent.
  wait_queue waiters_;
  const char* name_;
};

/// Owns some permits, which is all that a guard does.
class held_permits {
 public:
  held_permits() = default;
  held_permits(permits& from, std::ptrdiff_t count) noexcept : source_(&from), count_(count) {}
  held_permits(held_permits&& other) noexcept : source_(other.forget()), count_(other.count_) {}
  held_permits& operator=(held_permits&& other) noexcept {
    held_permits taken(std::move(other));
    std::swap(source_, taken.source_);
    std::swap(count_, taken.count_);
    return *this;
  }
  ~held_permits() { give_back(); }

  void give_back() noexcept {
    if (permits* source = forget()) source->give_back(count_);
  }
  permits* forget() noexcept { return std::exchange(source_, nullptr); }
  [[nodiscard]] permits* source() const noexcept { return source_; }
  [[nodiscard]] std::ptrdiff_t count() const noexcept { return count_; }

 private:
  permits* source_ = nullptr;
  std::ptrdiff_t count_ = 0;
};

class permit_wait : public waiter {
 public:
  permit_wait(permits& from, std::ptrdiff_t count) noexcept : source_(&from), count_(count) {}

  bool try_now() noexcept {
    const auto held = hold(source_->lock_);
    return source_->take_locked(count_);
  }
  void start() noexcept;
  bool cancel() noexcept final;
  [[nodiscard]] const char* what() const noexcept final { return source_->name_; }

 protected:
  permit_wait(const permit_wait&) = default;
  ~permit_wait() = default;

  [[nodiscard]] held_permits taken() const noexcept { return {*source_, count_}; }

 private:
  friend permits;

  permits* source_;
  std::ptrdiff_t count_;
};

/// Waits for permits, and gives them as a `Guard`.
template <class Guard>
struct [[nodiscard("this takes nothing until it is awaited: write auto guard = co_await before it")]] guard_wait final
    : permit_wait {
  using permit_wait::permit_wait;
  [[nodiscard]] Guard result() const noexcept { return Guard(taken()); }
};

template <class Guard>
std::optional<Guard> try_guard(permits& from, std::ptrdiff_t count) noexcept {
  if (!from.try_take(count)) return std::nullopt;
  return Guard(held_permits(from, count));
}

}  // namespace heddle::detail
