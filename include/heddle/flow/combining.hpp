#pragma once

// Flows made of several, each of which runs in a child job. Failures and stopping are as in concurrent.hpp.

#include <heddle/flow/concurrent.hpp>
#include <heddle/when_all.hpp>

#include <concepts>
#include <optional>
#include <utility>
#include <variant>
#include <vector>

namespace heddle {
namespace detail {

template <class T>
task<> send_each(const std::vector<flow<T>>& parts, channel<T>& link) {
  co_await heddle::when_all(parts, [&link](const flow<T>& part) { return send_all(part, link); });
}

/// Neither side goes past an item until its pair is with the collector. So when either ends, no pair is lost by
/// cancelling the other.
template <class A, class B>
task<> send_pairs(const flow<A>& left, const flow<B>& right, channel<std::pair<A, B>>& link) {
  channel<B> offered(1);
  semaphore paired(0);
  auto offer = [&](B item) -> task<> {
    co_await offered.send(std::move(item));
    auto permit = co_await paired.acquire();
    permit.forget();
  };
  auto pair_up = [&](A item) -> task<> {
    std::optional<B> other = co_await offered.receive();
    co_await link.send(std::pair<A, B>(std::move(item), std::move(*other)));
    paired.release();
  };
  auto run_side = [](task<> side, block& both) -> task<> {
    co_await side;
    both.cancel();
  };

  block both;
  auto run_both = [&] {
    return heddle::when_all(run_side(left.collect(pair_up), both), run_side(right.collect(offer), both));
  };
  auto ended = co_await both.run(run_both);
  if (ended.failed() || !both.was_cancelled_directly()) co_await std::move(ended);
}

}  // namespace detail

namespace flows {

/// The items of all the flows, as they come. It ends when they all have.
template <class T>
flow<T> merge(std::vector<flow<T>> parts) {
  bool can_repeat = true;
  for (const flow<T>& part : parts) can_repeat = part.repeatable() && can_repeat;
  return flow<T>::running(can_repeat, [parts = std::move(parts)](detail::sink<T>& out) -> task<> {
    channel<T> link(0);
    co_await detail::pump(detail::send_each(parts, link), link, out);
  });
}

/// The same, for flows given one by one.
template <class T, std::derived_from<flow<T>>... Rest>
flow<T> merge(flow<T> first, Rest... rest) {
  return flows::merge(std::vector<flow<T>>{std::move(first), std::move(rest)...});
}

/// Pairs the first items of two flows, then the second, and so on. When either ends, the other is cancelled.
template <class A, class B>
flow<std::pair<A, B>> zip(flow<A> left, flow<B> right) {
  using pair = std::pair<A, B>;
  const bool can_repeat = left.repeatable() && right.repeatable();
  return flow<pair>::running(can_repeat,
                             [left = std::move(left), right = std::move(right)](detail::sink<pair>& out) -> task<> {
                               channel<pair> link(0);
                               co_await detail::pump(detail::send_pairs(left, right, link), link, out);
                             });
}

/// The same, emitting `fn(a, b)` for each pair. `fn` may be a coroutine.
template <class A, class B, std::invocable<A, B> F>
auto zip(flow<A> left, flow<B> right, F fn) {
  return flows::zip(std::move(left), std::move(right)) |
         flows::map([fn = std::move(fn)](std::pair<A, B>&& both) mutable -> decltype(auto) {
           return detail::call_user(fn, std::move(both.first), std::move(both.second));
         });
}

/// Emits `fn(a, b)` of the latest items of two flows whenever either has a new one, once both have had one. It ends
/// when both have. `fn` takes const references, and may be a coroutine.
template <class A, class B, std::invocable<const A&, const B&> F>
auto combine(flow<A> left, flow<B> right, F fn) {
  using either = std::variant<A, B>;
  using result = std::remove_cvref_t<call_result_t<F, const A&, const B&>>;
  flow<either> updates = flows::merge(
      std::move(left) | flows::map([](A&& item) { return either(std::in_place_index<0>, std::move(item)); }),
      std::move(right) | flows::map([](B&& item) { return either(std::in_place_index<1>, std::move(item)); }));

  return detail::derive<result>(
      std::move(updates), [fn = std::move(fn)](flow<either>& upstream, detail::sink<result>& out) mutable -> task<> {
        std::optional<A> a;
        std::optional<B> b;
        auto emit = detail::call_then<std::monostate>(
            [&](std::monostate& /*none*/) -> decltype(auto) {
              return detail::call_user(fn, std::as_const(*a), std::as_const(*b));
            },
            [&](std::monostate& /*none*/, result made, detail::stage& /*at*/) { return out.accept(std::move(made)); });
        co_await upstream.feed([&](either&& update, detail::stage& at) -> detail::delivery {
          if (update.index() == 0) {
            a.emplace(std::get<0>(std::move(update)));
          } else {
            b.emplace(std::get<1>(std::move(update)));
          }
          if (!a || !b) return {};
          return emit(std::monostate{}, at);
        });
      });
}

}  // namespace flows
}  // namespace heddle
