#pragma once

#include <heddle/detail/nursery.hpp>
#include <heddle/job.hpp>

#include <cstring>
#include <memory>
#include <tuple>
#include <type_traits>
#include <typeinfo>
#include <utility>

namespace heddle::detail {

/// How a job keeps an argument: a copy, or a reference for `std::ref`.
template <class Argument>
using kept = std::unwrap_ref_decay_t<Argument>;

template <class F, class... Args>
concept launchable = std::invocable<std::decay_t<F>&, kept<Args>...>;

template <class F, class... Args>
using launch_result = call_result_t<std::decay_t<F>, kept<Args>...>;

/// The context of a job that takes its scope's as it is.
struct inherited_context {
  static const ambient* resolve(const scope_core& scope) noexcept { return scope.context; }
  static void drop() noexcept {}
};

struct own_context {
  const ambient* resolve(const scope_core& scope) {
    resolved = changes.over(*scope.context);
    return &resolved;
  }
  void drop() noexcept { changes = {}; }

  context changes;
  ambient resolved{};
};

/// A job, its context, its callable and its arguments, in one allocation.
template <class R, class Context, class F, class... Args>
class launched_job final : public job_with_result<R> {
  struct payload {
    [[no_unique_address]] F fn;
    [[no_unique_address]] std::tuple<Args...> args;
  };

 public:
  template <class Fn, class... Given>
  launched_job(scope_core& scope, std::uint8_t bits, Context&& where, Fn&& fn, Given&&... args)
      : context_(std::move(where)) {
    this->ambient = context_.resolve(scope);
#ifndef NDEBUG
    // So that the search for borrowed pointers finds no stale one in the padding.
    std::memset(static_cast<void*>(&payload_), 0, sizeof payload_);
#endif
    ::new (static_cast<void*>(&payload_))
        payload{std::forward<Fn>(fn), std::tuple<Args...>(std::forward<Given>(args)...)};
    constexpr bool plain_result = std::is_trivially_destructible_v<result_slot<R>>;
    if (!std::is_trivially_destructible_v<payload>) bits |= job_core::has_callable;
    if (!plain_result || !std::is_empty_v<Context>) bits |= job_core::has_remains;
    this->traits = bits;
#ifndef NDEBUG
    scope.check_borrowing(*this, &payload_, std::is_empty_v<F> && sizeof...(Args) == 0 ? 0 : sizeof(payload));
#endif
  }
  launched_job(const launched_job&) = delete;
  launched_job& operator=(const launched_job&) = delete;
  ~launched_job() override {}  // NOLINT(modernize-use-equals-default): `drop_callable` has ended the union's member.

  [[nodiscard]] const std::type_info& callable_type() const noexcept override { return typeid(F); }

 private:
  void start() override {
    this->top = std::apply(
        [this](Args&&... args) {
          return begin_call(*this, nullptr, this->result, payload_.fn, std::forward<Args>(args)...);
        },
        std::move(payload_.args));
    if constexpr (calls_directly<F, Args...>() && is_task<std::invoke_result_t<F&, Args...>>) {
      this->origin.store(this->top->at, std::memory_order_relaxed);
    }
  }

  void drop_callable() noexcept override { std::destroy_at(&payload_); }
  void drop_context() noexcept override { context_.drop(); }
  void drop_result() noexcept override { this->result.clear(); }

  [[no_unique_address]] Context context_;
  union {
    payload payload_;
  };
};

}  // namespace heddle::detail
