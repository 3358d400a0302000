#pragma once

#include <heddle/cancellation.hpp>
#include <heddle/flow/detail/source.hpp>
#include <heddle/shortcut.hpp>

#include <utility>

namespace heddle {

template <class T>
class flow;

namespace detail {

template <class T>
class flow_promise;

/// The place from which a producer was started, which is its collector's context.
///
/// An item emitted there goes to the collector by a plain call. One emitted from any block or job inside is relayed: a
/// child of a scope around the producer takes it to the collector, out of reach of the producer's own blocks.
class outlet {
 public:
  /// Awaits `producer` at home.
  task<> run(task<> producer);

 protected:
  [[nodiscard]] const block& home() const noexcept { return *home_; }

  /// Awaits `handover` in the collector's context, after any that came before it.
  task<> relay(task<> handover);

 private:
  struct relay_point;

  block* home_ = nullptr;
  relay_point* relay_ = nullptr;
};

template <class T>
task<> hand_over(sink<T>& out, T& item) {
  if (delivery rest = out.accept(std::move(item))) co_await *rest;
}

}  // namespace detail

/// How a producer emits from a nested block, a child job or another coroutine, where it cannot write `co_yield`.
/// It is lent to the producer, and is gone once that has ended.
///
/// Wherever an item is emitted, the collector gets it in the collector's own context, and no timeout or shield of the
/// producer's applies to it. Several jobs may emit at once: their items are delivered one at a time.
template <class T>
class emitter : private detail::outlet {
  /// `Held` is `T`, or a reference to a temporary that outlives the await.
  template <class Held>
  struct emission {
    [[gnu::always_inline]] detail::delivery operator()(await_site site) {
      if (site.directly_in(from->home()) && site.may_proceed()) [[likely]] {
        return from->out_.accept(std::move(item));
      }
      return from->detour(site, item);
    }

    emitter* from;
    Held item;
  };

 public:
  emitter(const emitter&) = delete;
  emitter& operator=(const emitter&) = delete;
  ~emitter() = default;

  /// Gives `item` to the collector, and waits until it has dealt with it.
  ///
  /// If cancelled before the collector has the item, it is dropped. If the collector fails or wants no more, the
  /// producer unwinds here as if cancelled; under a shield, which cannot unwind, this throws `cancelled_error`.
  [[nodiscard]] shortcut<emission<T>> operator()(T item) { return shortcut(emission<T>{this, std::move(item)}); }

  /// Emits every item of another flow.
  [[nodiscard]] auto all(flow<T> items) {
    return shortcut([this, items = std::move(items)](await_site site) mutable -> detail::delivery {
      // At home the items need not pass through here, so a flow that recurses pays nothing for its depth.
      if (site.directly_in(home())) return std::move(items).run(out_);
      return items.collect([this](T&& item) { return (*this)(std::move(item)); });
    });
  }

  /// The library's side: awaits `produce(emitter)`, whose items go to `out`.
  template <class Produce>
  static task<> serve(detail::sink<T>& out, Produce& produce) {
    emitter emit(out);
    co_await emit.run(heddle::invoke_task(produce, emit));
  }

 private:
  friend class detail::flow_promise<T>;

  explicit emitter(detail::sink<T>& out) noexcept : out_(out) {}

  [[gnu::noinline]] detail::delivery detour(await_site site, T& item) {
    return site.directly_in(home()) ? pause_first(std::move(item)) : relay_item(std::move(item));
  }

  task<> relay_item(T item) { co_await relay(detail::hand_over(out_, item)); }

  task<> pause_first(T item) {
    co_await cancellation_point();
    if (detail::delivery rest = out_.accept(std::move(item))) co_await *rest;
  }

  detail::sink<T>& out_;
};

/// In a flow's coroutine, `auto& emit = co_await heddle::current_emitter;` gives its `emitter`.
inline constexpr struct current_emitter_t {
} current_emitter;

}  // namespace heddle
