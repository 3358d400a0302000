#pragma once

#include <heddle/invoke.hpp>
#include <heddle/sync/detail/permits.hpp>

#include <concepts>
#include <cstddef>
#include <functional>
#include <memory>
#include <stdexcept>
#include <utility>

namespace heddle {

/// Lends out up to a fixed number of costly objects, such as connections, which it makes on demand and then reuses.
/// Waiters are served in the order that they came, on any threads and dispatchers. It must outlive its leases.
template <std::move_constructible T>
class resource_pool {
  struct entry {
    explicit entry(T&& made) : resource(std::move(made)) {}
    T resource;
    entry* next = nullptr;
  };

 public:
  /// Sole use of one resource, which goes back to the pool when this is destroyed, on any thread and for any reason.
  class [[nodiscard("the resource goes back with its lease: write auto lease = co_await pool.acquire()")]] lease {
   public:
    /// Holds nothing.
    lease() = default;
    lease(lease&& other) noexcept = default;
    lease& operator=(lease&& other) noexcept {
      lease taken(std::move(other));
      std::swap(pool_, taken.pool_);
      std::swap(place_, taken.place_);
      std::swap(entry_, taken.entry_);
      return *this;
    }
    ~lease() { release(); }

    /// The resource. Throws `std::logic_error` if the lease holds none.
    T& operator*() const {
      if (!entry_) throw std::logic_error("heddle: this lease was released, discarded or moved from: acquire another");
      return entry_->resource;
    }
    T* operator->() const { return std::addressof(**this); }

    /// Whether it holds a resource.
    explicit operator bool() const noexcept { return entry_ != nullptr; }

    /// Gives the resource back early.
    void release() noexcept {
      if (entry_) pool_->put_idle(entry_.release());
      place_.give_back();
    }

    /// Destroys a resource that is broken, and frees its place for a new one.
    void discard() noexcept {
      entry_.reset();
      place_.give_back();
    }

   private:
    friend resource_pool;

    lease(resource_pool& pool, detail::held_permits place, std::unique_ptr<entry> held) noexcept
        : pool_(&pool), place_(std::move(place)), entry_(std::move(held)) {}

    resource_pool* pool_ = nullptr;
    detail::held_permits place_;
    std::unique_ptr<entry> entry_;
  };

  /// At most `size` resources exist at once. `make()` gives a new one, or an awaitable for it. It runs in the task that
  /// acquires, and so may run in several at once.
  ///
  /// `is_usable`, if given, is asked before an idle resource is lent again. One that it refuses is destroyed. This is
  /// where to notice a connection that was closed, or that a cancelled task left in mid-request.
  /// A size below 1 throws `std::invalid_argument`.
  template <std::invocable Make>
    requires std::convertible_to<call_result_t<Make>, T>
  resource_pool(std::ptrdiff_t size, Make make, std::function<bool(T&)> is_usable = {})
      : size_(size),
        make_([kept = std::make_shared<Make>(std::move(make))]() -> task<T> {
          co_return co_await heddle::invoke_task(*kept);
        }),
        is_usable_(std::move(is_usable)) {
    if (size < 1) throw std::invalid_argument("heddle: a resource_pool's size must be 1 or more");
  }
  resource_pool(const resource_pool&) = delete;
  resource_pool& operator=(const resource_pool&) = delete;
  ~resource_pool() {
    places_.expect_back(size_);
    while (take_idle()) {
    }
  }

  /// Waits for a place, and gives a lease on the resource that was idle for the shortest time, or else on a new one.
  /// If that cannot be made, it throws the failure. If it does so or is cancelled, the place goes to the next waiter.
  task<lease> acquire() {
    detail::held_permits place = co_await detail::guard_wait<detail::held_permits>(places_, 1);
    while (std::unique_ptr<entry> idle = take_idle()) {
      if (!is_usable_ || is_usable_(idle->resource)) co_return lease(*this, std::move(place), std::move(idle));
    }
    auto made = std::make_unique<entry>(co_await make_());
    co_return lease(*this, std::move(place), std::move(made));
  }

  /// How many resources are lent out or being made.
  [[nodiscard]] std::ptrdiff_t in_use() const noexcept { return size_ - places_.available(); }

  /// How many resources wait to be lent again.
  [[nodiscard]] std::ptrdiff_t idle() const noexcept {
    const biased_mutex::guard held(lock_);
    return idle_count_;
  }

 private:
  void put_idle(entry* returned) noexcept {
    const biased_mutex::guard held(lock_);
    returned->next = std::exchange(idle_, returned);
    ++idle_count_;
  }

  std::unique_ptr<entry> take_idle() noexcept {
    const biased_mutex::guard held(lock_);
    if (idle_ == nullptr) return nullptr;
    --idle_count_;
    return std::unique_ptr<entry>(std::exchange(idle_, idle_->next));
  }

  std::ptrdiff_t size_;
  std::function<task<T>()> make_;
  std::function<bool(T&)> is_usable_;
  detail::permits places_{size_, "a resource_pool"};
  mutable biased_mutex lock_;
  entry* idle_ = nullptr;
  std::ptrdiff_t idle_count_ = 0;
};

}  // namespace heddle
