#pragma once

#include <heddle/block.hpp>
#include <heddle/context.hpp>

#include <concepts>
#include <utility>

namespace heddle {
namespace detail {

class context_block : public block {
 public:
  /// Throws if the dispatcher refuses the work. `changes` must outlive the block.
  explicit context_block(const context& changes);
  context_block(const context_block&) = delete;
  context_block& operator=(const context_block&) = delete;
  ~context_block() {
    if (hops_) inside_.where->release();
  }

  [[nodiscard]] bool hops() const noexcept { return hops_; }
  [[nodiscard]] bool is_cancelled() noexcept { return state().on_job->is_cancelled(); }
  using block::leave;

 private:
  ambient inside_;
  bool hops_ = false;
};

}  // namespace detail

/// Awaits `fn()` with `changes` laid over the context: on another dispatcher, under another name, or with more values.
/// It is the same job throughout, and it comes back to the caller's dispatcher. If that is the one named, it does not
/// hop.
///
/// If cancelled before `fn` has started on the other dispatcher, `fn` never runs. A plain function that has started is
/// waited for, and its result is delivered.
template <std::invocable F>
task<call_result_t<F>> with_context(context changes, F fn) {
  using result = call_result_t<F>;
  detail::context_block region(changes);
  if (!region.hops()) co_return co_await heddle::invoke_task(fn);
  const bool sets_out = !region.is_cancelled();
  if (sets_out) co_await detail::take_step<detail::step::arrive>{};
  if (region.is_cancelled()) {
    // Unwinding may have to wait for a scope's children, and then goes on wherever the context says.
    region.leave();
    if (sets_out) co_await detail::take_step<detail::step::leave>{};
    co_await end_as_cancelled();
  }
  outcome<result> ended = co_await region.run(fn);
  region.leave();
  co_await detail::take_step<detail::step::leave>{};
  co_return co_await std::move(ended);
}

}  // namespace heddle
