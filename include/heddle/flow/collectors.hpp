#pragma once

// Ends of a pipeline. Each gives a task: `co_await (items | flows::to_vector())`.
//
// The task throws the flow's failure. If it is cancelled, the producer is too, and is waited for.

#include <heddle/flow/detail/fusion.hpp>
#include <heddle/flow/detail/link.hpp>

#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

namespace heddle {
namespace detail {

template <class Flow, class Total, class F>
task<Total> fold_with(Flow items, Total total, F fn) {
  using in = typename Flow::value_type;
  co_await items.feed(
      call_then<in>([&](in& item) -> decltype(auto) { return call_user(fn, std::move(total), std::move(item)); },
                    [&](in& /*item*/, Total next, stage& /*at*/) -> delivery {
                      total = std::move(next);
                      return {};
                    }));
  co_return total;
}

template <class Container, class Flow>
task<Container> gather(Flow items) {
  Container all;
  co_await items.feed([&all](typename Flow::value_type&& item, stage& /*at*/) -> delivery {
    all.insert(all.end(), std::move(item));
    return {};
  });
  co_return all;
}

template <class T>
task<std::optional<T>> first_item(flow<T> items) {
  std::optional<T> found;
  co_await items.feed([&found](T&& item, stage& at) -> delivery {
    found.emplace(std::move(item));
    return at.stop();
  });
  co_return found;
}

}  // namespace detail

namespace flows {

/// Gives the last of the running totals `fn(total, item)`, starting from `initial`. `fn` may be a coroutine.
template <class Total, class F>
auto fold(Total initial, F fn) {
  return [initial = std::move(initial), fn = std::move(fn)](any_flow auto items) mutable {
    return detail::fold_with(std::move(items), std::move(initial), std::move(fn));
  };
}

/// Gives the number of items.
inline auto count() {
  return fold(std::size_t{0}, [](std::size_t so_far, const auto& /*item*/) { return so_far + 1; });
}

/// Gives a container of all the items: a sequence, a set, a map of pairs, or a string of characters.
template <class Container>
auto to() {
  return [](any_flow auto items) { return detail::gather<Container>(std::move(items)); };
}

/// Gives a vector of all the items.
inline auto to_vector() {
  return []<any_flow Flow>(Flow items) {
    return detail::gather<std::vector<typename Flow::value_type>>(std::move(items));
  };
}

/// Gives the first item, or nullopt if there is none. It cancels the producer at that item, and waits for it.
inline auto first() {
  return []<class T>(flow<T> items) { return detail::first_item(std::move(items)); };
}

/// Sends every item to `target`, which is borrowed and is left open. Throws `channel_closed` if it is closed first.
template <class T>
auto send_to(channel<T>& target) {
  return [&target](flow<T> items) { return detail::send_all(std::move(items), target); };
}

}  // namespace flows
}  // namespace heddle
