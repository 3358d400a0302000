#pragma once

#include <heddle/when_all.hpp>

#include <array>
#include <atomic>
#include <cstddef>
#include <exception>
#include <optional>
#include <stdexcept>
#include <tuple>
#include <utility>
#include <vector>

namespace heddle {
namespace detail {

/// A block that the first result cancels.
class race : public block {
 public:
  race() : block(block_kind::race) { enter(running_job(), running_job().ambient); }

  template <class R>
  task<> run_one(task<R> runner, std::optional<storable<R>>& result) {
    if constexpr (std::is_void_v<R>) {
      co_await runner;
      result.emplace();
    } else {
      result.emplace(co_await runner);
    }
    win();
  }

  /// Says whether this is the first result.
  bool win() noexcept {
    const bool first = !won_.exchange(true);
    cancel();
    return first;
  }

  [[nodiscard]] bool won() const noexcept { return won_; }

  /// Says whether there is a result to give. If so, a failure goes to the error handler, as throwing would lose it.
  [[nodiscard]] bool settle(const ending& runners) const noexcept {
    if (won() && runners.failed()) report_failure(runners.failure());
    return won();
  }

 private:
  std::atomic<bool> won_ = false;
};

template <class... R>
task<std::tuple<std::optional<storable<R>>...>> any_of(task<R>... runners) {
  std::tuple<std::optional<storable<R>>...> results;
  race contest;
  auto run_all = [&] {
    return std::apply([&](auto&... result) { return heddle::when_all(contest.run_one(std::move(runners), result)...); },
                      results);
  };
  auto ended = co_await contest.run(run_all);
  if (!contest.settle(ended)) co_await std::move(ended);
  co_return results;
}

template <class Source>
std::size_t prepare_race(Source& source) {
  const std::size_t count = source.prepare();
  if (count == 0) throw std::invalid_argument("heddle: an empty range has no first result: give it one item at least");
  return count;
}

template <class Source>
task<std::vector<std::optional<storable<typename Source::result>>>> any_of_range(Source source, std::ptrdiff_t limit) {
  std::vector<std::optional<storable<typename Source::result>>> results(prepare_race(source));
  race contest;
  auto run_one = [&](std::size_t index) { return contest.run_one(source(index), results[index]); };
  auto run_all = [&] { return for_each_index(results.size(), limit, run_one); };
  auto ended = co_await contest.run(run_all);
  if (!contest.settle(ended)) co_await std::move(ended);
  co_return results;
}

template <class Source>
task<typename Source::result> first_of(Source source, std::ptrdiff_t limit) {
  using result = typename Source::result;
  std::vector<std::exception_ptr> failures(prepare_race(source));
  std::atomic<std::size_t> failed = 0;
  result_slot<result> winner;
  race contest;

  auto run_one = [&](std::size_t index) -> task<> {
    block attempt;
    outcome<result> tried = co_await attempt.run(source, std::size_t{index});
    if (tried.failed() && !contest.won()) {
      failures[failed++] = tried.failure();
    } else if constexpr (std::is_void_v<result>) {
      co_await std::move(tried);
      contest.win();
    } else {
      result value = co_await std::move(tried);
      if (contest.win()) winner.set(std::forward<result>(value));
    }
  };
  auto run_all = [&] { return for_each_index(failures.size(), limit, run_one); };
  auto ended = co_await contest.run(run_all);

  if (contest.settle(ended) && (std::is_void_v<result> || winner.filled())) co_return winner.take();
  for (std::size_t i = ended.completed() ? 1 : 0; i < failed; ++i) report_failure(failures[i]);
  co_await std::move(ended);
  std::rethrow_exception(failures.front());
}

}  // namespace detail

/// Runs its arguments, as `when_all` takes them, until the first ends. It then cancels the rest, waits for them, and
/// gives a tuple of optionals that holds every result that was produced, so none is lost even if the caller is
/// cancelled.
///
/// With no result, it throws the first failure or unwinds. With one, failures go to the error handler.
template <detail::unit_of_work... Work>
  requires(sizeof...(Work) > 0)
auto when_any(Work&&... work) {
  return detail::any_of(detail::as_task(std::forward<Work>(work))...);
}

/// The same for `fn(item)` over a range, `limit` at a time, giving a vector of optionals.
/// An empty range throws `std::invalid_argument`.
template <class Range, detail::maps_items<Range> F>
auto when_any(Range&& items, F fn, std::ptrdiff_t limit = unlimited) {
  return detail::any_of_range(detail::task_source<Range, F>(std::forward<Range>(items), std::move(fn)), limit);
}

/// The same for a range of awaitables or callables.
template <detail::range_of_work Range>
auto when_any(Range&& work, std::ptrdiff_t limit = unlimited) {
  return heddle::when_any(std::forward<Range>(work), detail::await_item{}, limit);
}

/// Runs `fn(item)` over a range, `limit` at a time, until one succeeds. It then cancels the rest, waits for them, and
/// gives that result, even if the caller is cancelled. Failures before the success count as handled.
///
/// If all fail, the first failure is thrown and the others go to the error handler.
/// An empty range throws `std::invalid_argument`.
template <class Range, detail::maps_items<Range> F>
auto first_success(Range&& items, F fn, std::ptrdiff_t limit = unlimited) {
  return detail::first_of(detail::task_source<Range, F>(std::forward<Range>(items), std::move(fn)), limit);
}

/// The same for a range of awaitables or callables.
template <detail::range_of_work Range>
auto first_success(Range&& work, std::ptrdiff_t limit = unlimited) {
  return heddle::first_success(std::forward<Range>(work), detail::await_item{}, limit);
}

/// The same for arguments as `when_all` takes them, which all give one type.
template <detail::unit_of_work First, detail::unit_of_work... Rest>
  requires(std::same_as<detail::work_result<First>, detail::work_result<Rest>> && ...)
auto first_success(First&& first, Rest&&... rest) {
  return heddle::first_success(
      std::array{detail::as_task(std::forward<First>(first)), detail::as_task(std::forward<Rest>(rest))...});
}

}  // namespace heddle
