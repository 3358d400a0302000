#pragma once

#include <heddle/flow/detail/link.hpp>
#include <heddle/flow/flow.hpp>
#include <heddle/job.hpp>

#include <concepts>
#include <iterator>
#include <type_traits>
#include <utility>
#include <vector>

namespace heddle {
namespace detail {

template <class Range>
using kept_iterator = decltype(std::ranges::begin(std::declval<std::unwrap_reference_t<Range>&>()));

}  // namespace detail

namespace flows {

/// The items of a range, which the flow keeps: move it in, or lend it as a `std::span` or with `std::ref`.
/// Items are copied, and the flow is repeatable. If they cannot be copied, or the range can be read only once, they are
/// moved and the flow runs once.
template <class Range>
  requires std::input_iterator<detail::kept_iterator<Range>>
auto from(Range items) {
  using iterator = detail::kept_iterator<Range>;
  using item_type = std::iter_value_t<iterator>;
  constexpr bool copies = detail::really_copyable<item_type>() || !std::is_reference_v<std::iter_reference_t<iterator>>;
  return flow<item_type>::running(copies && std::forward_iterator<iterator>,
                                  [items = std::move(items)](detail::sink<item_type>& out) mutable -> task<> {
                                    std::unwrap_reference_t<Range>& range = items;
                                    for (auto&& item : range) {
                                      co_await cancellation_point();
                                      using taken = std::conditional_t<copies, decltype(item), item_type&&>;
                                      detail::delivery rest = out.accept(item_type(static_cast<taken>(item)));
                                      if (rest) co_await *rest;
                                    }
                                  });
}

/// What a channel receives, until it is closed and drained; if it was closed with a failure, the flow then fails.
/// The channel is borrowed. Several collectors share its items out among them. Stopping early leaves it open, and takes
/// no item that the next operator did not get.
template <class T>
flow<T> from(channel<T>& items) {
  return flow<T>::running(true, [&items](detail::sink<T>& out) { return detail::receive_all(items, out); });
}

/// The given items, in order.
template <class T, std::convertible_to<T>... Rest>
flow<T> of(T first, Rest... rest) {
  std::vector<T> items;
  items.reserve(1 + sizeof...(rest));
  items.push_back(std::move(first));
  (items.push_back(std::move(rest)), ...);
  return from(std::move(items));
}

/// A flow with no items.
template <class T>
flow<T> empty() {
  return flow<T>::running(true, [](detail::sink<T>& /*out*/) -> task<> { co_return; });
}

}  // namespace flows
}  // namespace heddle
