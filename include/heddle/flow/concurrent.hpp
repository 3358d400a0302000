#pragma once

// Operators that run their upstream, or their function, in child jobs. The collector still gets one item at a time, in
// its own context.
//
// The first failure cancels the other children, and is thrown once the collector has had the items that were already
// on their way to it. If the collector stops or is cancelled, so are the children, and they are waited for; items on
// their way are then dropped. A size or limit that is too small throws `std::invalid_argument`.

#include <heddle/flow/detail/link.hpp>
#include <heddle/flow/sequential.hpp>
#include <heddle/on_exit.hpp>
#include <heddle/scope.hpp>
#include <heddle/sync/semaphore.hpp>

#include <cstddef>
#include <memory>
#include <utility>

namespace heddle {
namespace detail {

inline auto buffering(context where, std::ptrdiff_t capacity, overflow when_full) {
  at_least(when_full == overflow::wait ? 0 : 1, capacity, "the capacity of this buffer");
  return [where = std::move(where), capacity, when_full]<class T>(flow<T> items) {
    return derive<T>(std::move(items), [where, capacity, when_full](flow<T>& upstream, sink<T>& out) -> task<> {
      channel<T> link(capacity, when_full);
      co_await pump(send_all(upstream, link), link, out, where);
    });
  };
}

/// The flow of what `produce(upstream, channel<Out>&)`, in a child job, sends. Each send waits for the collector.
template <class Out, class T, class Produce>
flow<Out> derive_beside(flow<T> items, Produce produce) {
  return derive<Out>(std::move(items),
                     [produce = std::move(produce)](flow<T>& upstream, sink<Out>& out) mutable -> task<> {
                       channel<Out> link(0);
                       co_await pump(produce(upstream, link), link, out);
                     });
}

/// Launches `work(item, previous job)` in `where` for each item, with no more than `limit` alive.
/// A job that is cancelled on its own cancels all of this, since going on would leave a gap that nobody hears of.
template <class T, class Work>
task<> launch_each(const flow<T>& upstream, std::ptrdiff_t limit, context where, Work work) {
  semaphore slots(limit);
  job previous;
  block whole;
  const auto cancel_whole = [&whole] { whole.cancel(); };
  co_await with_scope([&](scope& workers) {
    return upstream.collect([&](T item) -> task<> {
      semaphore::permit slot = co_await slots.acquire();
      previous = workers.launch(where,
                                [&work, item = std::move(item), before = previous, slot = std::move(slot),
                                 pending = on_exit(cancel_whole)]() mutable -> task<> {
                                  co_await work(item, before);
                                  pending.dismiss();
                                });
    });
  });
  if (whole.was_cancelled_directly()) co_await end_as_cancelled();
}

template <class F, class T, class Out>
task<> send_mapped(F& fn, T& item, channel<Out>& link) {
  auto pass = [&](sink<Out>& out) { return run_mapped(fn, item, out); };
  co_await send_all(flow<Out>::running(false, pass), link);
}

template <bool Ordered, class F>
auto mapping_concurrently(std::ptrdiff_t limit, context where, F fn) {
  at_least(1, limit, "the limit on concurrent calls");
  return [limit, where = std::move(where), fn = std::move(fn)]<class T>(flow<T> items) mutable {
    static_assert(item_callable<F, T>,
                  "heddle: this function cannot be called with the flow's item: check its parameter");
    using result = mapped_t<F, T>;
    static_assert(!std::is_void_v<result>, "heddle: the function given to a map returns nothing: return an item");
    return derive_beside<result>(
        std::move(items), [limit, where, fn = std::move(fn)](flow<T>& upstream, channel<result>& link) mutable {
          return launch_each(upstream, limit, where, [&fn, &link](T& item, const job& before) -> task<> {
            result made = co_await heddle::invoke_task(fn, static_cast<handed<F, T>>(item));
            if constexpr (Ordered) co_await before.join();
            co_await link.send(std::move(made));
          });
        });
  };
}

}  // namespace detail

namespace flows {

/// How many items `buffer` and `flow_on` hold unless told otherwise.
inline constexpr std::ptrdiff_t default_capacity = 64;

/// Lets the upstream run ahead of the collector by `capacity` items, beyond which it waits, or items are dropped.
inline auto buffer(std::ptrdiff_t capacity = default_capacity, overflow when_full = overflow::wait) {
  return detail::buffering({}, capacity, when_full);
}

/// Lets the upstream run freely, and gives a slow collector only the newest item.
inline auto conflate() { return buffer(1, overflow::drop_oldest); }

/// Runs all that is upstream of it in `where`, a dispatcher or context, up to `capacity` items ahead of the collector.
/// What is downstream stays in the collector's context.
inline auto flow_on(context where, std::ptrdiff_t capacity = default_capacity) {
  return detail::buffering(std::move(where), capacity, overflow::wait);
}

/// As `map`, with each call in a job of its own in `where`, and the results in the order of the items.
/// At most `limit` items are being worked on or waiting their turn. `fn` may be called on several threads at once.
template <class F>
auto map_concurrent(std::ptrdiff_t limit, context where, F fn) {
  return detail::mapping_concurrently<true>(limit, std::move(where), std::move(fn));
}

/// The same, in the collector's context.
template <class F>
auto map_concurrent(std::ptrdiff_t limit, F fn) {
  return map_concurrent(limit, context(), std::move(fn));
}

/// As `map_concurrent`, but each result is emitted as soon as it is ready.
template <class F>
auto map_unordered(std::ptrdiff_t limit, context where, F fn) {
  return detail::mapping_concurrently<false>(limit, std::move(where), std::move(fn));
}

/// The same, in the collector's context.
template <class F>
auto map_unordered(std::ptrdiff_t limit, F fn) {
  return map_unordered(limit, context(), std::move(fn));
}

/// Collects the flow `fn(item)` for each item, up to `limit` at once, and emits their items as they come.
template <class F>
auto merge_map(std::ptrdiff_t limit, F fn) {
  detail::at_least(1, limit, "the limit given to merge_map");
  return [limit, fn = std::move(fn)]<class T>(flow<T> items) mutable {
    using made = detail::flat_mapped_t<F, T>;
    return detail::derive_beside<made>(
        std::move(items), [limit, fn = std::move(fn)](flow<T>& upstream, channel<made>& link) mutable {
          return detail::launch_each(upstream, limit, {}, [&fn, &link](T& item, const job& /*before*/) {
            return detail::send_mapped(fn, item, link);
          });
        });
  };
}

/// Emits the items of the flow `fn(item)` for the latest item. When a newer item comes, that flow is cancelled, and the
/// next starts once it has cleaned up. The collector is never interrupted by a switch.
template <class F>
auto switch_map(F fn) {
  return [fn = std::move(fn)]<class T>(flow<T> items) mutable {
    using made = detail::flat_mapped_t<F, T>;
    return detail::derive_beside<made>(
        std::move(items), [fn = std::move(fn)](flow<T>& upstream, channel<made>& link) mutable -> task<> {
          job latest;
          co_await with_scope([&](scope& inner) {
            return upstream.collect([&](T item) -> task<> {
              if (latest.state() == job_state::cancelled) co_await end_as_cancelled();
              latest.cancel();
              co_await latest.join();
              latest = inner.launch_inline(
                  [&fn, &link, item = std::move(item)]() mutable { return detail::send_mapped(fn, item, link); });
            });
          });
          if (latest.state() == job_state::cancelled) co_await end_as_cancelled();
        });
  };
}

}  // namespace flows
}  // namespace heddle
