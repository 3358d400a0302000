#pragma once

#include <heddle/owned_scope.hpp>
#include <heddle/with_context.hpp>

#include <concepts>
#include <functional>
#include <memory>
#include <optional>
#include <utility>

namespace heddle {
namespace detail {

/// A call that the runtime owns, and that its caller may leave behind.
class abandonable_call {
 public:
  abandonable_call() = default;
  abandonable_call(const abandonable_call&) = delete;
  abandonable_call& operator=(const abandonable_call&) = delete;
  virtual ~abandonable_call() = default;

  /// Runs `call` on the blocking pool, and waits for that unless cancelled.
  static task<> offload(std::shared_ptr<abandonable_call> call);

 private:
  /// Makes the call and keeps how it ended. Gives its failure, if any.
  virtual task<std::exception_ptr> make() = 0;
};

template <class R, class Call>
class abandonable_call_of final : public abandonable_call {
 public:
  explicit abandonable_call_of(Call call) : call_(std::move(call)) {}

  std::optional<outcome<R>> ended;

 private:
  task<std::exception_ptr> make() override {
    block guarded;
    ended.emplace(co_await guarded.run(call_));
    co_return ended->failure();
  }

  Call call_;
};

}  // namespace detail

/// Calls `fn(args...)` on the blocking pool, for a call that cannot be interrupted and need not be waited for.
///
/// If cancelled, it leaves at once. A call that has not started then never does. One that has goes on, with its stop
/// token stopped; the runtime waits for it at shutdown, drops its result, and gives its failure to the error handler.
/// So `fn` and the arguments, which are kept until it ends, must own all that they use and borrow nothing.
/// It sees the caller's context values, and no deadline.
template <class F, class... Args>
  requires std::invocable<F&, Args...>
task<call_result_t<F, Args...>> abandonable(F fn, Args... args) {
  auto bound = [kept = std::move(fn), ... given = std::move(args)]() mutable {
    return heddle::invoke_task(kept, std::move(given)...);
  };
  const auto call =
      std::make_shared<detail::abandonable_call_of<call_result_t<F, Args...>, decltype(bound)>>(std::move(bound));
  co_await detail::abandonable_call::offload(call);
  // Only a shielded caller is still here after shutdown has cancelled the call.
  if (call->ended->cancelled()) throw cancelled_error();
  co_return co_await std::move(*call->ended);
}

}  // namespace heddle
