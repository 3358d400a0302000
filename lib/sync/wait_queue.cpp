#include <heddle/sync/detail/wait_queue.hpp>

#include <heddle/failure.hpp>

#include <string>
#include <thread>

namespace heddle::detail {

bool choice::reserve() noexcept {
  // No clause is at this member's address, so it can stand for a reservation.
  const void* const reserved = &winner_;
  for (;; std::this_thread::yield()) {
    const void* seen = nullptr;
    if (winner_.compare_exchange_strong(seen, reserved, std::memory_order_acquire)) return true;
    if (seen != reserved) return false;
  }
}

void wake_list::settle_skipped() noexcept {
  while (node* at = skipped_) {
    skipped_ = at->next;
    static_cast<waiter*>(at)->complete_cancelled();
  }
}

waiter* wait_queue::skip_to_first(wake_list& woken) noexcept {
  while (waiter* front = waiters_.first()) {
    choice* const chooser = front->chooser;
    if (chooser != nullptr ? !chooser->cancel_requested() && chooser->reserve() : !front->cancel_requested()) {
      return front;
    }
    front->unlink();
    // A choice has other queues to leave, so it is left to its own cancel hook.
    if (chooser == nullptr) front->next = std::exchange(woken.skipped_, front);
  }
  return nullptr;
}

void wait_queue::serve_all(wake_list& woken) noexcept {
  while (waiter* next = first(woken)) woken.serve(*next);
}

void wait_queue::stop_for_waiters(const char* owner) noexcept {
  stop_program(std::string("heddle: ") + owner +
               " was destroyed while a task waits on it: declare it outside the scope that uses it, or with s.make");
}

}  // namespace heddle::detail
