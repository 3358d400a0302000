#pragma once

// Operators that turn each item into at most one, and keep no state. While their functions are plain and the pipeline
// keeps its type, a run of them and the stage that follows compile to one function.

#include <heddle/flow/flow.hpp>

#include <utility>

namespace heddle::detail {

/// For each item, `Then{}(item, call(item), next)` passes an `Out` to `next`, or does not.
template <class Out, class Upstream, class Call, class Then>
class per_item_source final : public source<Out> {
  using in = typename Upstream::value_type;

 public:
  per_item_source(Upstream&& upstream, Call&& call)
      : source<Out>(upstream.repeatable()), upstream_(std::move(upstream)), call_(std::move(call)) {}

  template <class Consumer>
  task<> feed(Consumer consumer) {
    return upstream_.feed(
        call_then<in>([this](in& item) -> decltype(auto) { return call_(item); },
                      [consumer](in& item, auto&& result, stage& at) mutable -> delivery {
                        return Then{}(item, std::forward<decltype(result)>(result),
                                      [&](Out&& passed) -> delivery { return consumer(std::move(passed), at); });
                      }));
  }

  task<> run(sink<Out>& out) override {
    return feed([&out](Out&& item, stage& /*at*/) { return out.accept(std::move(item)); });
  }

 private:
  Upstream upstream_;
  Call call_;
};

/// A flow that remembers the type of its source.
template <class Out, class Source>
class fused_flow : public flow<Out> {
 public:
  explicit fused_flow(Source* adopted) noexcept : fused_flow(source_handle(adopted)) {}

  template <item_callable<Out> F>
  task<> collect(F fn) const {
    return collect_with(*this, std::move(fn));
  }

  template <class Consumer>
  task<> feed(Consumer consumer) const {
    return static_cast<Source&>(typed_.get()).feed(std::move(consumer));
  }

 private:
  explicit fused_flow(source_handle from) noexcept : flow<Out>(from), typed_(std::move(from)) {}

  source_handle typed_;  // Its own share, since the base may be assigned any other flow.
};

template <class Out, class Then, class Upstream, class Call>
auto per_item(Upstream upstream, Call call) {
  using made = per_item_source<Out, Upstream, Call, Then>;
  fused_flow<Out, made> result(new made(std::move(upstream), std::move(call)));
  if constexpr (waits_on<typename Upstream::value_type, Call>) {
    return flow<Out>(std::move(result));
  } else {
    return result;
  }
}

/// The `Call` that shows `fn` an item that is still needed.
template <class T, class F>
auto showing(F fn) {
  static_assert(std::invocable<F&, const T&>,
                "heddle: this function must take the flow's item by const reference, since the item goes on");
  return [fn = std::move(fn)](const T& item) mutable -> decltype(auto) { return call_user(fn, item); };
}

/// The `Call` that gives `fn` the item to keep.
template <class T, class F>
auto handing(F fn) {
  static_assert(item_callable<F, T>,
                "heddle: this function cannot be called with the flow's item: check its parameter");
  return [fn = std::move(fn)](T& item) mutable -> decltype(auto) {
    return call_user(fn, static_cast<handed<F, T>>(item));
  };
}

struct pass_result {
  template <class T, class Result, class Next>
  delivery operator()(T& /*item*/, Result&& result, Next next) const {
    return next(std::remove_cvref_t<Result>(std::forward<Result>(result)));
  }
};

struct pass_if {
  template <class T, class Verdict, class Next>
  delivery operator()(T& item, Verdict&& verdict, Next next) const {
    if (!static_cast<bool>(verdict)) return {};
    return next(std::move(item));
  }
};

struct pass_always {
  template <class T, class Result, class Next>
  delivery operator()(T& item, Result&& /*result*/, Next next) const {
    return next(std::move(item));
  }
};

}  // namespace heddle::detail
