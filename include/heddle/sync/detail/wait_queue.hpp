#pragma once

// How every channel and lock queues, serves and withdraws its waiters.
//
// An object guards its queue with a `biased_mutex`. Whoever takes a waiter off the queue owes it a settlement, and pays
// through a `wake_list` once that mutex is free: a woken job may destroy the object at once.

#include <heddle/biased_mutex.hpp>
#include <heddle/intrusive_list.hpp>
#include <heddle/suspension.hpp>

#include <atomic>

namespace heddle::detail {

/// A wait that stands in several queues at once, and that only one of them may serve.
class choice : public suspension {
 public:
  /// Gives false if the choice is made. After true, call `decide` without taking a lock: rivals spin until then.
  [[nodiscard]] bool reserve() noexcept;

  /// Ends a reservation. Null leaves the choice open.
  void decide(const void* clause) noexcept { winner_.store(clause, std::memory_order_release); }

 protected:
  choice() = default;
  choice(const choice& other) noexcept : suspension(other) {}
  ~choice() = default;

  [[nodiscard]] const void* winner() const noexcept { return winner_.load(std::memory_order_acquire); }

 private:
  std::atomic<const void*> winner_{nullptr};
};

/// An operation that waits in a `wait_queue`, for itself or as a clause of a `choice`.
class waiter : public suspension, public list_node<waiter> {
 public:
  choice* chooser = nullptr;

  /// With the queue's mutex held: leaves the queue. Gives false if someone else has taken this off it.
  bool withdraw() noexcept {
    if (!linked()) return false;
    unlink();
    return true;
  }

  /// Undoes `wait_queue::first` for a waiter that is not served after all.
  void keep_waiting() const noexcept {
    if (chooser != nullptr) chooser->decide(nullptr);
  }

 protected:
  waiter() = default;
  waiter(const waiter&) = default;
  ~waiter() = default;
};

/// Settles waiters as it is destroyed. Declare it before the guard of their queue's mutex.
class wake_list {
 public:
  wake_list() = default;
  wake_list(const wake_list&) = delete;
  wake_list& operator=(const wake_list&) = delete;
  ~wake_list() {
    for (node* at = served_; at != nullptr;) {
      auto& served = static_cast<waiter&>(*at);
      at = at->next;
      served.chooser != nullptr ? served.chooser->complete() : served.complete();
    }
    if (skipped_ != nullptr) [[unlikely]] {
      settle_skipped();
    }
  }

  /// Takes what `wait_queue::first` gave off its queue, to be completed.
  void serve(waiter& served) noexcept {
    served.unlink();
    served.next = nullptr;
    *end_ = &served;
    end_ = &served.next;
    if (served.chooser != nullptr) served.chooser->decide(&served);
  }

 private:
  friend class wait_queue;
  using node = list_node<waiter>;

  void settle_skipped() noexcept;

  node* served_ = nullptr;
  node** end_ = &served_;
  node* skipped_ = nullptr;
};

/// Waiters, in the order that they came.
class wait_queue {
 public:
  [[nodiscard]] bool empty() const noexcept { return waiters_.empty(); }
  void push(waiter& added) noexcept { waiters_.push_back(added); }

  /// The first waiter that still wants serving, or null. Those before it, whose job is cancelled or whose choice is
  /// made, leave the queue. Follow it with `woken.serve` or `keep_waiting`.
  [[nodiscard]] waiter* first(wake_list& woken) noexcept {
    waiter* front = waiters_.first();
    if (front == nullptr || (front->chooser == nullptr && !front->cancel_requested())) [[likely]] {
      return front;
    }
    return skip_to_first(woken);
  }

  void serve_all(wake_list& woken) noexcept;

  /// For the destructor of `owner`, such as "a channel": stops the program if a task still waits here.
  void expect_empty(const char* owner) const noexcept {
    if (!empty()) stop_for_waiters(owner);
  }

 private:
  waiter* skip_to_first(wake_list& woken) noexcept;
  [[noreturn]] static void stop_for_waiters(const char* owner) noexcept;

  intrusive_list<waiter> waiters_;
};

}  // namespace heddle::detail
