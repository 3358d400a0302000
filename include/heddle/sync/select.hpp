#pragma once

#include <heddle/clock.hpp>
#include <heddle/job.hpp>
#include <heddle/sync/channel.hpp>
#include <heddle/sync/detail/select_wait.hpp>

#include <array>
#include <chrono>
#include <cstddef>
#include <functional>
#include <stdexcept>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

namespace heddle {

/// Which clause of a range was selected, and its result.
template <class T>
struct selected {
  std::size_t index;
  T value;
};

namespace detail {

template <class... Clauses>
class [[nodiscard("select does nothing until it is awaited: write co_await before it")]] select_of final
    : public select_wait,
      public made_while_marked<(borrows_item<Clauses> || ...)> {
  static constexpr std::size_t count = sizeof...(Clauses);
  using chosen = std::variant<clause_result<Clauses>...>;

 public:
  explicit select_of(bool fair, Clauses&&... clauses) : select_wait(fair), clauses_(std::move(clauses)...) {}

  bool try_now() { return poll(list()); }
  void start() {
    std::array<channel_core*, count> scratch{};
    wait(list(), scratch);
  }
  chosen result() { return result_at<0>(finish()); }

 private:
  std::span<clause_ref> list() noexcept {
    std::size_t index = 0;
    std::apply([&](auto&... clause) { refs_ = {clause_ref(clause, index++)...}; }, clauses_);
    return refs_;
  }

  template <std::size_t I>
  chosen result_at(std::size_t index) {
    if constexpr (I + 1 < count) {
      if (index != I) return result_at<I + 1>(index);
    }
    return chosen(std::in_place_index<I>, result_of(std::get<I>(clauses_)));
  }

  std::tuple<clause_of<Clauses>...> clauses_;
  std::array<clause_ref, count> refs_;
};

template <class Range, class F>
class [[nodiscard("select does nothing until it is awaited: write co_await before it")]] select_over final
    : public select_wait {
  using clause = std::invoke_result_t<F&, item_of<Range>>;

 public:
  select_over(Range&& items, F fn) : select_wait(true), items_(std::forward<Range>(items)), fn_(std::move(fn)) {}

  bool try_now() { return poll(list()); }
  void start() {
    std::vector<channel_core*> scratch(list().size());
    wait(refs_, scratch);
  }
  selected<clause_result<clause>> result() {
    const std::size_t index = finish();
    return {index, result_of(clauses_[index])};
  }

 private:
  std::span<clause_ref> list() {
    if (!refs_.empty()) return refs_;
    if constexpr (requires { std::size(items_); }) clauses_.reserve(std::size(items_));
    for (auto&& item : items_) {
      // An item that the range makes on demand ends with this turn of the loop, so a send must not borrow it.
      if constexpr (borrows_item<clause> && std::is_lvalue_reference_v<item_of<Range>>) {
        clauses_.emplace_back(sending_call::call(fn_, item));
      } else {
        clauses_.emplace_back(std::invoke(fn_, std::forward<decltype(item)>(item)));
      }
    }
    if (clauses_.empty()) throw std::invalid_argument("heddle: select over an empty range would never end");
    refs_.reserve(clauses_.size());
    for (auto& each : clauses_) refs_.emplace_back(each, refs_.size());
    return refs_;
  }

  Range items_;
  F fn_;
  std::vector<clause_of<clause>> clauses_;
  std::vector<clause_ref> refs_;
};

}  // namespace detail

/// A clause that is chosen if no other is ready within `span`. With zero, the select does not wait.
template <class Rep, class Period>
[[nodiscard]] detail::timer_clause on_timeout(std::chrono::duration<Rep, Period> span) noexcept {
  return detail::timer_clause(to_duration(span));
}

/// A clause that is ready from `moment` on. In a loop, this is the one that a busy channel cannot put off.
template <class Clock, class Duration>
[[nodiscard]] detail::timer_clause on_deadline(std::chrono::time_point<Clock, Duration> moment) noexcept {
  return detail::timer_clause(to_time_point(moment));
}

/// A clause that is ready once `target` has ended, as `join` is. It leaves the job and its result alone.
[[nodiscard]] inline detail::job_clause on_end(job target) noexcept { return detail::job_clause(std::move(target)); }

/// Waits until a clause is ready, and completes exactly that one. The others have no effect. A clause is
/// `ch.receive()`, `ch.send(item)`, `on_end(job)`, `on_timeout(span)` or `on_deadline(moment)`.
///
/// Gives a variant whose `index()` is the clause's position and whose value is its result, with `std::monostate` for
/// none. A clause on a closed channel is ready, and gives or throws what it would alone. Of several ready clauses it
/// takes one at random, so none starves. If cancelled, no clause had any effect.
template <class... Clauses>
  requires(sizeof...(Clauses) > 0 && (detail::select_clause<Clauses> && ...))
detail::select_of<Clauses...> select(Clauses... clauses) {
  return detail::select_of<Clauses...>(true, std::move(clauses)...);
}

/// As `select`, but of several ready clauses it takes the first, which can starve the later ones.
template <class... Clauses>
  requires(sizeof...(Clauses) > 0 && (detail::select_clause<Clauses> && ...))
detail::select_of<Clauses...> select_in_order(Clauses... clauses) {
  return detail::select_of<Clauses...>(false, std::move(clauses)...);
}

/// As `select`, over the clause `fn(item)` for each item of a range. Gives a `selected`.
/// An lvalue range is borrowed. An empty one throws `std::invalid_argument`.
template <detail::range Range, std::invocable<detail::item_of<Range>> F>
  requires detail::select_clause<std::invoke_result_t<F&, detail::item_of<Range>>>
detail::select_over<Range, F> select(Range&& items, F fn) {
  return {std::forward<Range>(items), std::move(fn)};
}

}  // namespace heddle
