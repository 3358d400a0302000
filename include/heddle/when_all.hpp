#pragma once

#include <heddle/cancellation.hpp>
#include <heddle/detail/fan_out.hpp>
#include <heddle/detail/fork.hpp>

#include <atomic>
#include <cstddef>
#include <limits>
#include <stdexcept>
#include <tuple>
#include <utility>
#include <vector>

namespace heddle {

/// The limit that stands for none.
inline constexpr std::ptrdiff_t unlimited = std::numeric_limits<std::ptrdiff_t>::max();

namespace detail {

/// Awaits the children that `Children` numbers. That has `count(source)`, `child(index, job)` and `results()`.
template <class Children>
class fork_awaiter final : private fork {
 public:
  template <class Source>
  fork_awaiter(frame& waiting, Source& source) : fork_awaiter(waiting, source, Children::count(source)) {}

  bool await_ready() noexcept {
    job_core& job = *awaiting()->job;
    return drive<true>(job, [&](std::size_t index) -> frame& { return children_.child(index, job); });
  }

  void await_suspend(std::coroutine_handle<> /*waiting*/) noexcept {}

  auto await_resume() {
    if (failure) [[unlikely]] {
      std::rethrow_exception(failure);
    }
    return children_.results();
  }

 private:
  template <class Source>
  fork_awaiter(frame& waiting, Source& source, std::size_t count)
      : fork(this, &waiting, 0, count), children_(source, count) {}

  frame& child(std::size_t index, job_core& job) override { return children_.child(index, job); }

  Children children_;
};

template <class R>
frame& link_child(task<R>&& child, result_slot<R>& slot, job_core& job) {
  frame& linked = child.release(job, nullptr);
  linked.result = &slot;
  return linked;
}

template <class... R>
class tuple_children {
  using tasks = std::tuple<task<R>...>;

 public:
  static constexpr std::size_t count(tasks& /*source*/) noexcept { return sizeof...(R); }
  tuple_children(tasks& source, std::size_t /*count*/) noexcept : tasks_(source) {}

  frame& child(std::size_t index, job_core& job) { return find<0>(index, job); }

  std::tuple<non_void<R>...> results() {
    return std::apply([](auto&... slot) { return std::tuple<non_void<R>...>(slot.take_non_void()...); }, slots_);
  }

 private:
  template <std::size_t I>
  frame& find(std::size_t index, job_core& job) {
    if constexpr (I + 1 < sizeof...(R)) {
      if (index != I) return find<I + 1>(index, job);
    }
    return link_child(std::move(std::get<I>(tasks_)), std::get<I>(slots_), job);
  }

  tasks& tasks_;
  std::tuple<result_slot<R>...> slots_;
};

template <class R>
using slot_vector = std::vector<result_slot<R>, pool_allocator<result_slot<R>>>;

template <class R>
auto gather(slot_vector<R>& slots) {
  if constexpr (!std::is_void_v<R>) {
    std::vector<storable<R>> values;
    values.reserve(slots.size());
    for (auto& slot : slots) values.emplace_back(slot.take_non_void());
    return values;
  }
}

template <class Source>
class range_children {
  using result = typename Source::result;

 public:
  static std::size_t count(Source& source) { return source.prepare(); }
  range_children(Source& source, std::size_t size) : source_(source), slots_(size) {}

  frame& child(std::size_t index, job_core& job) { return link_child(source_(index), slots_[index], job); }
  auto results() { return gather<result>(slots_); }

 private:
  Source& source_;
  slot_vector<result> slots_;
};

template <class Source, class Children>
struct [[nodiscard("when_all does nothing until it is awaited: write co_await before it")]] all_of {
  fork_awaiter<Children> await_in(frame& waiting) { return {waiting, source}; }
  Source source;
};

/// `count` children, each of which is `fn(index)`.
template <class F>
struct counted_source {
  using result = void;
  [[nodiscard]] std::size_t prepare() const noexcept { return count; }
  task<> operator()(std::size_t index) { return fn(index); }

  std::size_t count;
  F fn;
};

/// Awaits `fn(index)` for each index below `count`, `limit` at a time, failing as a scope does.
template <class F>
task<> for_each_index(std::size_t count, std::ptrdiff_t limit, F fn) {
  if (limit < 1) throw std::invalid_argument("heddle: the limit on children at once must be 1 or more");
  std::atomic<std::size_t> next = 0;
  auto worker = [&](std::size_t /*number*/) -> task<> {
    for (std::size_t index = next++; index < count; index = next++) {
      co_await cancellation_point();
      co_await fn(index);
    }
  };
  using source = counted_source<decltype(worker)>;
  co_await all_of<source, range_children<source>>{{std::min(count, static_cast<std::size_t>(limit)), worker}};
}

template <class Source>
auto all_limited(Source source, std::ptrdiff_t limit)
    -> task<decltype(gather<typename Source::result>(std::declval<slot_vector<typename Source::result>&>()))> {
  using result = typename Source::result;
  slot_vector<result> slots(source.prepare());
  auto fill = [&](std::size_t index) -> task<> {
    if constexpr (std::is_void_v<result>) {
      co_await source(index);
    } else {
      slots[index].set(co_await source(index));
    }
  };
  co_await for_each_index(slots.size(), limit, fill);
  co_return gather<result>(slots);
}

}  // namespace detail

/// Runs its arguments concurrently, and gives a tuple of their results, with `std::monostate` for void. Each is an
/// awaitable, or a callable that takes nothing. They may borrow the caller's locals. On the CPU pool they run in
/// parallel.
///
/// It fails as a scope does: the first failure cancels the others, and is thrown once all have ended. If cancelled, it
/// waits for them all; unless each had completed, their results are then destroyed.
template <detail::unit_of_work... Work>
  requires(sizeof...(Work) > 0)
auto when_all(Work&&... work) {
  using tasks = std::tuple<task<detail::work_result<Work>>...>;
  return detail::all_of<tasks, detail::tuple_children<detail::work_result<Work>...>>{
      tasks(detail::as_task(std::forward<Work>(work))...)};
}

/// The same for `fn(item)` over a range, giving a vector in the range's order, or nothing for void.
/// An lvalue range is borrowed. On a pool, `fn` is called from several threads at once.
template <class Range, detail::maps_items<Range> F>
auto when_all(Range&& items, F fn) {
  using source = detail::task_source<Range, F>;
  return detail::all_of<source, detail::range_children<source>>{source(std::forward<Range>(items), std::move(fn))};
}

/// The same with at most `limit` running at once, started in order. A limit below 1 throws `std::invalid_argument`.
template <class Range, detail::maps_items<Range> F>
auto when_all(Range&& items, F fn, std::ptrdiff_t limit) {
  return detail::all_limited(detail::task_source<Range, F>(std::forward<Range>(items), std::move(fn)), limit);
}

/// The same for a range of awaitables or callables, such as a vector of tasks.
template <detail::range_of_work Range>
auto when_all(Range&& work) {
  return heddle::when_all(std::forward<Range>(work), detail::await_item{});
}

template <detail::range_of_work Range>
auto when_all(Range&& work, std::ptrdiff_t limit) {
  return heddle::when_all(std::forward<Range>(work), detail::await_item{}, limit);
}

}  // namespace heddle
