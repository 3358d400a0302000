#pragma once

#include <heddle/frame_pool.hpp>
#include <heddle/task.hpp>

#include <atomic>
#include <cstdint>
#include <optional>
#include <utility>

namespace heddle::detail {

/// What is left to do for an item once `sink::accept` returns: usually nothing, so plain functions cost no frame.
/// It never fails. If the sink wants no more, it unwinds as cancellation does.
using delivery = std::optional<task<>>;

/// Where a running flow puts its items, one at a time, from the context in which it was run.
template <class T>
class sink {
 public:
  /// `item` need only live until this returns.
  virtual delivery accept(T&& item) = 0;

 protected:
  ~sink() = default;
};

/// The recipe behind a flow, which its copies share.
class any_source : public pooled_object {
 public:
  any_source(const any_source&) = delete;
  any_source& operator=(const any_source&) = delete;

  [[nodiscard]] bool repeatable() const noexcept { return repeatable_; }

  /// Throws if this can run only once, and has.
  void claim_run();

 protected:
  explicit any_source(bool can_repeat) noexcept : repeatable_(can_repeat) {}
  virtual ~any_source() = default;

 private:
  friend class source_handle;

  std::atomic<std::uint32_t> handles_{1};
  std::atomic<bool> has_run_{false};
  bool repeatable_;
};

template <class T>
class source : public any_source {
 public:
  /// Borrows `out` and this source until the task ends.
  virtual task<> run(sink<T>& out) = 0;

 protected:
  using any_source::any_source;
};

template <class T, class Run>
class source_of final : public source<T> {
 public:
  source_of(bool can_repeat, Run&& how) : source<T>(can_repeat), run_(std::move(how)) {}
  task<> run(sink<T>& out) override { return run_(out); }

 private:
  Run run_;
};

/// A share of a source.
class source_handle {
 public:
  explicit source_handle(any_source* adopted) noexcept : source_(adopted) {}
  source_handle(const source_handle& other) noexcept : source_(other.source_) {
    if (source_ != nullptr) source_->handles_.fetch_add(1, std::memory_order_relaxed);
  }
  source_handle(source_handle&& other) noexcept : source_(std::exchange(other.source_, nullptr)) {}
  source_handle& operator=(source_handle other) noexcept {
    std::swap(source_, other.source_);
    return *this;
  }
  ~source_handle() {
    if (source_ != nullptr) drop();
  }

  /// Throws `std::logic_error` if this was moved from.
  [[nodiscard]] any_source& get() const;

 private:
  void drop() noexcept;

  any_source* source_;
};

}  // namespace heddle::detail
