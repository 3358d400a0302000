#pragma once

// Operators that go by the clock of the collector's dispatcher. Their upstream runs in a child job, which is cancelled
// and waited for if the collector stops. An item that is being held back when the upstream fails is not emitted.

#include <heddle/flow/detail/link.hpp>
#include <heddle/flow/sequential.hpp>
#include <heddle/time.hpp>

#include <chrono>
#include <optional>
#include <utility>
#include <vector>

namespace heddle {
namespace detail {

/// Receives from `link` on behalf of a `Holder`, which has these members:
/// - `time_point hold(T&&)` keeps an item, and says when what it holds is due;
/// - `release()` gives up what it holds.
template <class T, class Out, class Holder>
task<> release_when_due(channel<T>& link, Holder& holder, bool& holding, sink<Out>& out) {
  auto receive = [&link] { return link.receive(); };
  for (time_point due = never;;) {
    std::optional<T> item;
    bool expired = false;
    if (!holding) {
      item = co_await link.receive();
    } else {
      timeout_block limit(due);
      outcome<std::optional<T>> got = co_await limit.run(receive);
      expired = limit.expired(got);
      if (!expired) item = co_await std::move(got);
    }

    if (!expired) {
      if (!item) co_return;
      holding = true;
      due = holder.hold(std::move(*item));
      if (due != time_point::min()) continue;
    }
    holding = false;
    co_await emit_to(out, holder.release());
  }
}

/// `Holder::flushes` says whether what is held at the end is emitted.
template <class Out, class T, class Holder>
task<> hold_back(flow<T> upstream, Holder holder, sink<Out>& out) {
  channel<T> link(0);
  bool holding = false;
  co_await run_beside(
      {}, send_all(std::move(upstream), link), [&link] { link.close(); }, release_when_due(link, holder, holding, out));
  if (holding && Holder::flushes) co_await emit_to(out, holder.release());
}

template <class T>
struct latest_item {
  T release() { return *std::exchange(latest, std::nullopt); }
  std::optional<T> latest;
};

template <class T>
struct debouncer : latest_item<T> {
  static constexpr bool flushes = true;
  time_point hold(T&& item) {
    this->latest.emplace(std::move(item));
    return time_after(now(), quiet);
  }
  duration quiet;
};

template <class T>
struct sampler : latest_item<T> {
  static constexpr bool flushes = false;
  time_point hold(T&& item) {
    if (!this->latest) {
      const time_point current = now();
      tick = time_after(current, period - (current - start) % period);
    }
    this->latest.emplace(std::move(item));
    return tick;
  }
  duration period;
  time_point start;
  time_point tick{};
};

template <class T>
struct batcher {
  static constexpr bool flushes = true;
  time_point hold(T&& item) {
    if (open.empty()) due = time_after(now(), patience);
    open.push_back(std::move(item));
    return open.size() < full ? due : time_point::min();
  }
  std::vector<T> release() { return std::exchange(open, {}); }

  std::size_t full;
  duration patience;
  time_point due{};
  std::vector<T> open{};
};

}  // namespace detail

namespace flows {

/// Emits an item only once `quiet` has passed without a newer one. The last item is emitted as soon as the upstream
/// ends. A span of zero or less throws `std::invalid_argument`.
template <class Rep, class Period>
auto debounce(std::chrono::duration<Rep, Period> quiet) {
  return [span = detail::positive(to_duration(quiet), "the span given to debounce")]<class T>(flow<T> items) {
    return detail::derive<T>(std::move(items), [span](flow<T>& upstream, detail::sink<T>& out) {
      return detail::hold_back(upstream, detail::debouncer<T>{{}, span}, out);
    });
  };
}

/// At every multiple of `period` from the start of collecting, emits the newest item, if there is a new one. An item
/// that comes after the last tick is not emitted. A period of zero or less throws `std::invalid_argument`.
template <class Rep, class Period>
auto sample(std::chrono::duration<Rep, Period> period) {
  return [span = detail::positive(to_duration(period), "the period given to sample")]<class T>(flow<T> items) {
    return detail::derive<T>(std::move(items), [span](flow<T>& upstream, detail::sink<T>& out) {
      return detail::hold_back(upstream, detail::sampler<T>{{}, span, now()}, out);
    });
  };
}

/// As `chunk(size)`, but a group is also emitted once its first item has waited for `patience`.
template <class Rep, class Period>
auto chunk(std::ptrdiff_t size, std::chrono::duration<Rep, Period> patience) {
  return [full = detail::at_least(1, size, "the size given to chunk"),
          span = detail::positive(to_duration(patience), "the wait given to chunk")]<class T>(flow<T> items) {
    using group = std::vector<T>;
    return detail::derive<group>(std::move(items), [full, span](flow<T>& upstream, detail::sink<group>& out) {
      return detail::hold_back(upstream, detail::batcher<T>{full, span}, out);
    });
  };
}

}  // namespace flows
}  // namespace heddle
