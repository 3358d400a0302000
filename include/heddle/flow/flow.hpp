#pragma once

// `flow<T>` itself. The operators are in <heddle/flow/flows.hpp>.

#include <heddle/flow/detail/stage.hpp>
#include <heddle/flow/emitter.hpp>

#include <concepts>
#include <coroutine>
#include <type_traits>
#include <utility>

namespace heddle {

/// A callable that can be given an item of type `T`, which it may keep.
template <class F, class T>
concept item_callable = std::invocable<F&, T&&> || std::invocable<F&, T&>;

namespace detail {

template <class Flow, class F>
task<> collect_with(Flow items, F fn) {
  using item_type = typename Flow::value_type;
  auto call = [&fn](item_type& item) -> decltype(auto) {
    return call_user(fn, static_cast<handed<F, item_type>>(item));
  };
  co_await items.feed(call_then<item_type>(call, then_nothing{}));
}

}  // namespace detail

/// A stream of items that are made on demand. It is cold: nothing runs until it is collected, and then the producer
/// runs as part of the collecting task, in its context, and waits while the collector deals with each item.
///
/// Write one as a coroutine that returns `flow<T>`, in which `co_yield` emits an item, or every item of another flow.
/// Copies share one producer. A coroutine runs once, so only one of them can be collected; `make_flow` gives a flow
/// that starts anew for each collector.
template <class T>
class [[nodiscard("a flow does nothing until it is collected: write co_await f.collect(fn)")]] flow {
  static_assert(std::is_object_v<T> && !std::is_const_v<T> && std::is_move_constructible_v<T>,
                "heddle: a flow's items are values that can be moved: write flow<T>, not flow<T&> or flow<void>");

 public:
  using promise_type = detail::flow_promise<T>;
  using value_type = T;

  /// Runs the producer, and calls `fn(item)` for each item, awaiting what that gives if it is awaitable.
  ///
  /// Throws the producer's failure or `fn`'s. If `fn` throws, the producer is cancelled and never sees the exception.
  /// If cancelled, the producer is too, and is waited for.
  /// Throws `std::logic_error` if the flow was moved from, or cannot run again.
  template <item_callable<T> F>
  task<> collect(F fn) const {
    return detail::collect_with(*this, std::move(fn));
  }

  /// Whether it can be collected more than once.
  [[nodiscard]] bool repeatable() const { return source_.get().repeatable(); }

  /// The library's side: the flow whose every collection awaits `how(sink<T>&)`.
  template <class Run>
  static flow running(bool can_repeat, Run how) {
    return flow(detail::source_handle(new detail::source_of<T, Run>(can_repeat, std::move(how))));
  }

  /// The library's side: runs the producer into `out`. This flow must outlive the task, unless it is an rvalue.
  task<> run(detail::sink<T>& out) const& {
    auto& from = static_cast<detail::source<T>&>(source_.get());
    from.claim_run();
    return from.run(out);
  }
  task<> run(detail::sink<T>& out) && {
    return [](flow kept, detail::sink<T>& into) -> task<> { co_await kept.run(into); }(std::move(*this), out);
  }

  /// The library's side: runs the producer into a stage's consumer. This flow must outlive the task.
  template <class Consumer>
  task<> feed(Consumer consumer) const {
    return detail::run_stage<T>(source_, std::move(consumer));
  }

 protected:
  explicit flow(detail::source_handle from) noexcept : source_(std::move(from)) {}

 private:
  detail::source_handle source_;
};

/// A `flow<T>` for some `T`, or a class derived from one, as the plainest operators give.
template <class F>
concept any_flow = std::derived_from<F, flow<typename F::value_type>>;

/// Pipes a flow into an operator, which is any callable that takes a flow.
template <any_flow Flow, std::invocable<Flow> Operator>
auto operator|(Flow items, Operator apply) {
  return std::move(apply)(std::move(items));
}

namespace detail {

template <class T>
class flow_promise : public task_promise<void> {
  template <class Held>
  using emission = typename emitter<T>::template emission<Held>;

 public:
  flow<T> get_return_object(std::source_location start = std::source_location::current()) {
    auto produce = [this, body = task_promise<void>::get_return_object(start)](emitter<T>& emit) mutable {
      emit_ = &emit;
      return std::move(body);
    };
    return flow<T>::running(
        false, [produce = std::move(produce)](sink<T>& out) mutable { return emitter<T>::serve(out, produce); });
  }

  auto yield_value(T&& item, std::source_location here = std::source_location::current()) {
    return await_transform(shortcut(emission<T&&>{emit_, std::move(item)}), here);
  }
  auto yield_value(const T& item, std::source_location here = std::source_location::current()) {
    static_assert(std::is_copy_constructible_v<T>, "heddle: this item cannot be copied: write co_yield std::move(x)");
    return await_transform((*emit_)(item), here);
  }
  template <std::derived_from<flow<T>> Flow>
  auto yield_value(Flow items, std::source_location here = std::source_location::current()) {
    return await_transform(emit_->all(std::move(items)), here);
  }

  using task_promise<void>::await_transform;
  auto await_transform(current_emitter_t /*tag*/) noexcept {
    struct lending : std::suspend_never {
      [[nodiscard]] emitter<T>& await_resume() const noexcept { return *emit; }
      emitter<T>* emit;
    };
    return lending{{}, emit_};
  }

 private:
  emitter<T>* emit_ = nullptr;
};

}  // namespace detail

/// A flow that calls `fn(args...)` for each collector, and emits what the flow that this gives does.
/// It keeps `fn` and the arguments, so `fn` may be a coroutine lambda with captures, and it is repeatable.
template <class F, class... Args>
  requires any_flow<std::invoke_result_t<F&, std::unwrap_reference_t<Args>&...>> && (!std::is_member_pointer_v<F>)
auto make_flow(F fn, Args... args) {
  using item_type = typename std::invoke_result_t<F&, std::unwrap_reference_t<Args>&...>::value_type;
  return flow<item_type>::running(
      true, [fn = std::move(fn), ... args = std::move(args)](detail::sink<item_type>& out) mutable -> task<> {
        // One expression, so that temporaries made for the call outlive the producer.
        co_await fn(static_cast<std::unwrap_reference_t<Args>&>(args)...).run(out);
      });
}

/// A repeatable flow that awaits `fn(emitter<T>&)` for each collector. It keeps `fn`.
template <class T, std::invocable<emitter<T>&> F>
flow<T> make_flow(F fn) {
  return flow<T>::running(true,
                          [fn = std::move(fn)](detail::sink<T>& out) mutable { return emitter<T>::serve(out, fn); });
}

}  // namespace heddle
