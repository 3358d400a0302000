#pragma once

#include <heddle/heddle.hpp>

#include <array>
#include <atomic>
#include <cstddef>
#include <exception>
#include <memory>
#include <string>
#include <utility>

namespace stress {

/// What one run of a program shares, and the accounts that must balance once it has ended. Keeping them never
/// allocates, and orders no memory, which would hide races from the detector.
class ledger {
 public:
  class count {
   public:
    long add(long amount) noexcept { return value_.fetch_add(amount, std::memory_order_relaxed); }
    [[nodiscard]] long get() const noexcept { return value_.load(std::memory_order_relaxed); }

   private:
    std::atomic<long> value_ = 0;
  };

  /// Counts itself for as long as it lives.
  class token {
   public:
    explicit token(count& of) noexcept : of_(&of) { of.add(1); }
    token(token&& other) noexcept : of_(std::exchange(other.of_, nullptr)) {}
    token& operator=(token&&) = delete;
    ~token() {
      if (of_ != nullptr) of_->add(-1);
    }

   private:
    count* of_;
  };

  struct item {
    token alive;
    long value;
  };

  struct guarded {
    heddle::mutex mutex;
    bool taken = false;  // Not atomic: only the mutex orders it.
  };

  void expect(bool holds, const char* rule) noexcept {
    if (!holds) broken_.store(rule, std::memory_order_relaxed);
  }

  /// Throws a failure that somebody must `hear`.
  [[noreturn]] void fail();

  /// Notes a failure that a task, or the error handler, received. Says whether any program can meet it.
  static bool hear(const std::exception_ptr& error) noexcept;

  /// What went wrong, or nothing. Call it once all jobs have ended.
  [[nodiscard]] std::string audit();

  count frames;
  count items;
  count in_transit;    ///< The values sent, less those received.
  count results_owed;  ///< Those that a callback or a runner produced, less those delivered.
  count cleanups_owed;
  std::array<heddle::channel<item>, 2> channels{heddle::channel<item>(0), heddle::channel<item>(2)};
  std::array<guarded, 2> locks;

 private:
  count thrown_;
  std::array<count, 256> heard_;
  std::atomic<const char*> broken_ = nullptr;
};

}  // namespace stress
