#pragma once

// Operators that run in the collecting task, one item at a time, and hold nothing back unless they say so.
//
// A function given to one may be plain or a coroutine. The flow keeps it, and all collectors share it. If it throws,
// the upstream is cancelled and waited for, and the flow fails with that exception.

#include <heddle/flow/detail/arguments.hpp>
#include <heddle/flow/detail/fusion.hpp>

#include <cstddef>
#include <utility>
#include <vector>

namespace heddle {
namespace detail {

/// The flow whose every collection awaits `how(upstream, sink<Out>&)`.
template <class Out, class Upstream, class Run>
flow<Out> derive(Upstream upstream, Run how) {
  const bool can_repeat = upstream.repeatable();
  return flow<Out>::running(can_repeat,
                            [upstream = std::move(upstream), how = std::move(how)](sink<Out>& out) mutable -> task<> {
                              return how(upstream, out);
                            });
}

/// Emits an item that the library made, unless the job is cancelled first.
template <class T>
task<> emit_to(sink<T>& out, T item) {
  co_await cancellation_point();
  if (delivery rest = out.accept(std::move(item))) co_await *rest;
}

template <class F, class T>
struct flat_mapped {
  static_assert(any_flow<mapped_t<F, T>>, "heddle: this function must give a flow for each item: for values, use map");
  using type = typename mapped_t<F, T>::value_type;
};

/// The items of the flow that `F` makes of a `T`.
template <class F, class T>
using flat_mapped_t = typename flat_mapped<F, T>::type;

/// Runs the flow `fn(item)` into `out`. Each call is one expression, so its temporaries outlive the producer.
template <class F, class T, class Out>
task<> run_mapped(F& fn, T& item, sink<Out>& out) {
  if constexpr (awaitable<std::invoke_result_t<F&, handed<F, T>>>) {
    using inner = await_result_t<std::invoke_result_t<F&, handed<F, T>>>;
    co_await std::forward<inner>(co_await fn(static_cast<handed<F, T>>(item))).run(out);
  } else if constexpr (std::is_member_pointer_v<F>) {
    co_await std::invoke(fn, item).run(out);
  } else {
    co_await fn(static_cast<handed<F, T>>(item)).run(out);
  }
}

}  // namespace detail

namespace flows {

/// Replaces each item by `fn(item)`.
template <class F>
auto map(F fn) {
  return [fn = std::move(fn)]<any_flow Flow>(Flow items) mutable {
    using in = typename Flow::value_type;
    auto call = detail::handing<in>(std::move(fn));
    using out = detail::mapped_t<F, in>;
    static_assert(!std::is_void_v<out>, "heddle: the function given to map returns nothing: use on_each or collect");
    return detail::per_item<out, detail::pass_result>(std::move(items), std::move(call));
  };
}

/// Keeps the items for which `keep(item)` is true.
template <class F>
auto filter(F keep) {
  return [keep = std::move(keep)]<any_flow Flow>(Flow items) mutable {
    using in = typename Flow::value_type;
    return detail::per_item<in, detail::pass_if>(std::move(items), detail::showing<in>(std::move(keep)));
  };
}

/// Calls `fn(item)` before each item goes on.
template <class F>
auto on_each(F fn) {
  return [fn = std::move(fn)]<any_flow Flow>(Flow items) mutable {
    using in = typename Flow::value_type;
    return detail::per_item<in, detail::pass_always>(std::move(items), detail::showing<in>(std::move(fn)));
  };
}

/// The first `count` items. Once the last has been collected, the upstream is cancelled and waited for. With zero, the
/// upstream never starts. A negative count throws `std::invalid_argument`.
inline auto take(std::ptrdiff_t count) {
  return [wanted = detail::at_least(0, count, "the count given to take")]<any_flow Flow>(Flow items) {
    using in = typename Flow::value_type;
    return detail::derive<in>(std::move(items), [wanted](Flow& upstream, detail::sink<in>& out) -> task<> {
      if (wanted == 0) co_return;
      co_await upstream.feed([&out, left = wanted](in&& item, detail::stage& at) mutable -> detail::delivery {
        if (--left == 0) return at.stop_after(out.accept(std::move(item)));
        return out.accept(std::move(item));
      });
    });
  };
}

/// The items before the first for which `keep(item)` is false, at which the upstream is cancelled and waited for.
template <class F>
auto take_while(F keep) {
  return [keep = std::move(keep)]<any_flow Flow>(Flow items) mutable {
    using in = typename Flow::value_type;
    return detail::derive<in>(
        std::move(items), [test = detail::showing<in>(std::move(keep))](Flow& upstream, detail::sink<in>& out) mutable {
          auto pass = [&out](in& item, auto&& verdict, detail::stage& at) -> detail::delivery {
            if (!static_cast<bool>(verdict)) return at.stop();
            return out.accept(std::move(item));
          };
          return upstream.feed(detail::call_then<in>(std::ref(test), pass));
        });
  };
}

/// All but the first `count` items. A negative count throws `std::invalid_argument`.
inline auto drop(std::ptrdiff_t count) {
  return [unwanted = detail::at_least(0, count, "the count given to drop")]<any_flow Flow>(Flow items) {
    using in = typename Flow::value_type;
    return detail::derive<in>(std::move(items), [unwanted](Flow& upstream, detail::sink<in>& out) {
      return upstream.feed([&out, left = unwanted](in&& item, detail::stage& /*at*/) mutable -> detail::delivery {
        if (left == 0) return out.accept(std::move(item));
        --left;
        return {};
      });
    });
  };
}

/// Leaves out each item that equals the one before it.
inline auto drop_repeats() {
  return []<any_flow Flow>(Flow items) {
    using in = typename Flow::value_type;
    return detail::derive<in>(std::move(items), [](Flow& upstream, detail::sink<in>& out) {
      return upstream.feed(
          [&out, last = std::optional<in>()](in&& item, detail::stage& /*at*/) mutable -> detail::delivery {
            if (last && *last == item) return {};
            last = item;
            return out.accept(std::move(item));
          });
    });
  };
}

/// Emits `initial`, and then for each item the next running total, `fn(total, item)`.
template <std::copyable Total, class F>
auto scan(Total initial, F fn) {
  return [initial = std::move(initial), fn = std::move(fn)]<any_flow Flow>(Flow items) mutable {
    using in = typename Flow::value_type;
    return detail::derive<Total>(
        std::move(items),
        [initial = std::move(initial), fn = std::move(fn)](Flow& upstream, detail::sink<Total>& out) mutable -> task<> {
          Total total = initial;
          co_await detail::emit_to(out, total);
          co_await upstream.feed(detail::call_then<in>(
              [&](in& item) -> decltype(auto) { return detail::call_user(fn, std::move(total), std::move(item)); },
              [&](in& /*item*/, Total next, detail::stage& /*at*/) {
                total = next;
                return out.accept(std::move(next));
              }));
        });
  };
}

/// Groups the items into vectors of `size`. The last may be shorter; if the upstream fails, it is not emitted.
/// A size below one throws `std::invalid_argument`.
inline auto chunk(std::ptrdiff_t size) {
  return [full = detail::at_least(1, size, "the size given to chunk")]<any_flow Flow>(Flow items) {
    using in = typename Flow::value_type;
    using group = std::vector<in>;
    return detail::derive<group>(std::move(items), [full](Flow& upstream, detail::sink<group>& out) -> task<> {
      group open;
      co_await upstream.feed([&out, &open, full](in&& item, detail::stage& /*at*/) -> detail::delivery {
        open.push_back(std::move(item));
        if (open.size() < full) return {};
        detail::delivery rest = out.accept(std::move(open));
        // A collector that only looked at the vector has left its memory here for the next.
        open.clear();
        open.reserve(full);
        return rest;
      });
      if (!open.empty()) co_await detail::emit_to(out, std::move(open));
    });
  };
}

/// Emits all of the flow `fn(item)` for each item in turn. The item lives as long as its flow runs.
template <class F>
auto flat_map(F fn) {
  return [fn = std::move(fn)]<any_flow Flow>(Flow items) mutable {
    using in = typename Flow::value_type;
    using made = detail::flat_mapped_t<F, in>;
    return detail::derive<made>(std::move(items),
                                [fn = std::move(fn)](Flow& upstream, detail::sink<made>& out) mutable {
                                  auto call = [&fn, &out](in& item) { return detail::run_mapped(fn, item, out); };
                                  return upstream.feed(detail::call_then<in>(call, detail::then_nothing{}));
                                });
  };
}

/// All items of `first`, then all of the next flow, and so on.
template <class T, std::derived_from<flow<T>>... Rest>
flow<T> concat(flow<T> first, Rest... rest) {
  const bool can_repeat = (first.repeatable() && ... && rest.repeatable());
  return flow<T>::running(
      can_repeat, [parts = std::vector<flow<T>>{std::move(first), std::move(rest)...}](detail::sink<T>& out) -> task<> {
        for (const flow<T>& part : parts) co_await part.run(out);
      });
}

}  // namespace flows
}  // namespace heddle
