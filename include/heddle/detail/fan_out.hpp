#pragma once

#include <heddle/invoke.hpp>

#include <concepts>
#include <cstddef>
#include <iterator>
#include <type_traits>
#include <utility>
#include <vector>

namespace heddle::detail {

/// One child of `when_all` and its kin: an awaitable, or a callable that takes nothing.
template <class Work>
concept unit_of_work = awaitable<Work> || std::invocable<std::decay_t<Work>&>;

template <class R, class Held>
task<R> await_held(Held held) {
  co_return co_await std::forward<Held>(held);
}

template <class F>
task<call_result_t<F>> call_held(F fn) {
  co_return co_await heddle::invoke_task(fn);
}

/// A task is taken over, another lvalue awaitable is borrowed, and all else is kept.
template <unit_of_work Work>
auto as_task(Work&& work) {
  if constexpr (is_task<std::remove_reference_t<Work>>) {
    return std::remove_reference_t<Work>(std::move(work));  // NOLINT(bugprone-move-forwarding-reference)
  } else if constexpr (awaitable<Work>) {
    return await_held<await_result_t<Work>, Work>(std::forward<Work>(work));
  } else {
    return call_held(std::forward<Work>(work));
  }
}

template <unit_of_work Work>
using work_result = typename decltype(as_task(std::declval<Work>()))::value_type;

template <class Range>
concept range = !unit_of_work<Range> && requires(Range& items) {
  std::ranges::begin(items);
  std::ranges::end(items);
};

template <range Range>
using iterator_of = decltype(std::ranges::begin(std::declval<Range&>()));

template <range Range>
using item_of = std::iter_reference_t<iterator_of<Range>>;

/// Stands in for the callable where the items are themselves the work.
struct await_item {
  template <unit_of_work Work>
  auto operator()(Work&& work) const {
    return as_task(std::forward<Work>(work));
  }
};

/// A range and a callable, as a numbered run of tasks. `Range` is a reference if the range is borrowed.
template <class Range, class F>
class task_source {
  using iterator = iterator_of<Range>;
  using item = item_of<Range>;
  using value = std::iter_value_t<iterator>;

  static constexpr bool indexed =
      std::random_access_iterator<iterator> && requires(Range& items) { std::ranges::size(items); };
  // An item that is made on demand, or lasts only until the iterator moves, has to be kept for its task.
  static constexpr bool stable = std::is_lvalue_reference_v<item> && std::forward_iterator<iterator>;
  using passed = std::conditional_t<stable && std::invocable<F&, item>, item, value>;

 public:
  using result = call_result_t<F, passed>;

  task_source(Range&& items, F fn) : items_(std::forward<Range>(items)), fn_(std::move(fn)) {}

  /// Counts the items. The source must not move after this.
  std::size_t prepare() {
    if constexpr (indexed) {
      return static_cast<std::size_t>(std::ranges::size(items_));
    } else {
      for (auto at = std::ranges::begin(items_); at != std::ranges::end(items_); ++at) {
        if constexpr (stable) {
          index_.push_back(std::addressof(*at));
        } else {
          index_.push_back(*at);
        }
      }
      return index_.size();
    }
  }

  task<result> operator()(std::size_t index) {
    if constexpr (std::is_reference_v<passed>) {
      return heddle::invoke_task(fn_, at(index));
    } else if constexpr (is_task<std::invoke_result_t<F&, value>> && calls_directly<F, void>()) {
      return std::invoke(fn_, value(std::move(at(index))));
    } else {
      return call_keeping(fn_, std::move(at(index)));
    }
  }

 private:
  static task<result> call_keeping(F& fn, value kept) { co_return co_await heddle::invoke_task(fn, std::move(kept)); }

  decltype(auto) at(std::size_t index) {
    if constexpr (indexed) {
      return std::ranges::begin(items_)[static_cast<std::iter_difference_t<iterator>>(index)];
    } else if constexpr (stable) {
      return *index_[index];
    } else {
      return index_[index];
    }
  }

  using entry = std::conditional_t<stable, std::add_pointer_t<item>, value>;

  Range items_;
  F fn_;
  [[no_unique_address]] std::conditional_t<indexed, std::monostate, std::vector<entry>> index_;
};

template <class F, class Range>
concept maps_items =
    range<Range> && (std::invocable<F&, item_of<Range>> || std::invocable<F&, std::iter_value_t<iterator_of<Range>>>);

template <class Range>
concept range_of_work = range<Range> && unit_of_work<item_of<Range>>;

}  // namespace heddle::detail
