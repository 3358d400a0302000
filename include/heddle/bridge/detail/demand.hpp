#pragma once

// Both ends of the demand for a publisher's items, apart from the items themselves.

#include <heddle/bridge/reactive_streams.hpp>
#include <heddle/job.hpp>
#include <heddle/sync/channel.hpp>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <mutex>
#include <variant>

namespace heddle::detail {

/// The subscription that heddle's publishers give out. One job takes from it.
class demand final : public subscription {
 public:
  void request(std::int64_t count) noexcept override;
  void cancel() noexcept override { stop(status::cancelled); }

  /// Names the job to cancel when the subscription stops, which it may already have.
  void attach(job producer) noexcept;

  [[nodiscard]] bool stopped() const noexcept { return status_.load(std::memory_order_acquire) != status::open; }

  /// Uses up the demand for one item, if there is any.
  [[nodiscard]] bool try_take() noexcept;
  /// Waits for that. Once stopped, it waits for the job's cancellation.
  task<> take();

  /// Reports the exception being handled, and cancels.
  void subscriber_threw() noexcept;

  /// Sends the terminal signal, unless the subscriber has cancelled.
  void finish(any_subscriber& to, std::exception_ptr failure) noexcept;

 private:
  enum class status : std::uint8_t { open, cancelled, bad_request, finished };

  /// Gives the status before the call. Only the first change counts.
  status stop(status why) noexcept;

  std::atomic<std::int64_t> wanted_{0};
  std::atomic<status> status_{status::open};
  channel<std::monostate> more_{1, overflow::drop_newest};
  std::mutex mutex_;  // Over `producer_`.
  job producer_;
};

/// A flow's hold on a publisher's subscription. The collecting task makes all calls on it, so they are serial.
class upstream_link {
 public:
  explicit upstream_link(std::int64_t prefetch) noexcept : prefetch_(prefetch) {}

  // The publisher's signals, from any thread.
  void subscribed(std::shared_ptr<subscription> offered);
  void ended() noexcept;
  /// Gives the failure to throw, which is never null.
  std::exception_ptr ended_with(std::exception_ptr error) noexcept;

  /// Waits for the subscription, and makes the first request.
  task<> open();
  /// An item has left the buffer.
  void took_one() noexcept;
  void leave() noexcept;

 private:
  [[nodiscard]] bool live() const noexcept { return held_ && !ended_.load(std::memory_order_acquire); }

  channel<std::shared_ptr<subscription>> arrival_{1};
  std::atomic<bool> has_arrived_{false};
  std::atomic<bool> ended_{false};
  std::shared_ptr<subscription> held_;
  const std::int64_t prefetch_;
  std::int64_t taken_ = 0;
};

std::exception_ptr publisher_overran();

}  // namespace heddle::detail
