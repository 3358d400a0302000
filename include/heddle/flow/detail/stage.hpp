#pragma once

#include <heddle/block.hpp>
#include <heddle/flow/detail/source.hpp>

#include <concepts>
#include <exception>
#include <functional>
#include <type_traits>
#include <utility>
#include <variant>

namespace heddle::detail {

/// One step of a running pipeline that may end it early.
///
/// No exception ever travels up a pipeline. A stage that fails keeps the exception, cancels all that is upstream of it,
/// and throws once that has unwound. So a producer's `catch` and the operators upstream never see it.
class stage {
 public:
  /// Awaits `upstream` in this stage's block.
  task<> run(task<> upstream);

  /// Ends the upstream, as a success. Await the task before anything else.
  task<> stop();

  /// Awaits what is left of the last item's delivery, and stops.
  task<> stop_after(delivery last);

  /// Ends the upstream with the exception being handled. Await the task before anything else.
  task<> fail();

 private:
  block* region_ = nullptr;
  std::exception_ptr failure_;
  bool stopped_ = false;
};

/// A `Consumer` is called as `consumer(T&& item, stage&)` and gives a `delivery`. It may throw.
template <class T, class Consumer>
class stage_sink final : public sink<T>, public stage {
 public:
  explicit stage_sink(Consumer& consumer) : consumer_(std::move(consumer)) {}

  delivery accept(T&& item) override {
    try {
      return consumer_(std::move(item), static_cast<stage&>(*this));
    } catch (...) {
      return fail();
    }
  }

 private:
  Consumer consumer_;
};

template <class T, class Consumer>
task<> run_stage(source_handle upstream, Consumer consumer) {
  stage_sink<T, Consumer> in(consumer);
  auto& from = static_cast<source<T>&>(upstream.get());
  from.claim_run();
  co_await in.run(from.run(in));
}

/// Calls a user's function. Gives its plain result, `std::monostate` for none, or a task if there is something to
/// await.
template <class F, class... Args>
decltype(auto) call_user(F& fn, Args&&... args) {
  using returned = std::invoke_result_t<F&, Args...>;
  if constexpr (awaitable<returned>) {
    return heddle::invoke_task(fn, std::forward<Args>(args)...);
  } else if constexpr (std::is_void_v<returned>) {
    std::invoke(fn, std::forward<Args>(args)...);
    return std::monostate{};
  } else {
    return std::invoke(fn, std::forward<Args>(args)...);
  }
}

/// How an item that is no longer needed is given to `F`: as an rvalue, unless `F` takes only lvalues.
template <class F, class T>
using handed = std::conditional_t<std::invocable<F&, T&&>, T&&, T&>;

/// What `F` comes to for an item of type `T`, as a value.
template <class F, class T>
using mapped_t = std::remove_cvref_t<call_result_t<F, handed<F, T>>>;

template <class T, class Call>
concept waits_on = is_task<std::invoke_result_t<Call&, T&>>;

/// The consumer that gives `then(item, call(item), stage)`, where `call` is awaited if it gives a task.
template <class T, class Call, class Then>
auto call_then(Call call, Then then) {
  if constexpr (waits_on<T, Call>) {
    return [call, then](T item, stage& at) mutable -> task<> {
      delivery rest;
      try {
        if constexpr (std::is_void_v<call_result_t<Call, T&>>) {
          co_await call(item);
          rest = then(item, std::monostate{}, at);
        } else {
          rest = then(item, co_await call(item), at);
        }
      } catch (...) {
        rest = at.fail();
      }
      if (rest) co_await *rest;
    };
  } else {
    return [call, then](T&& item, stage& at) mutable -> delivery { return then(item, call(item), at); };
  }
}

/// The `then` of a consumer that is the end of its pipeline.
struct then_nothing {
  template <class T, class Result>
  delivery operator()(T& /*item*/, Result&& /*result*/, stage& /*at*/) const noexcept {
    return {};
  }
};

}  // namespace heddle::detail
