#pragma once

// Flows and tasks as Reactive Streams publishers, and publishers as flows.

#include <heddle/bridge/callback_flow.hpp>
#include <heddle/bridge/detail/demand.hpp>
#include <heddle/bridge/reactive_streams.hpp>
#include <heddle/flow/flow.hpp>
#include <heddle/scope.hpp>

#include <concepts>
#include <cstddef>
#include <exception>
#include <memory>
#include <stdexcept>
#include <type_traits>
#include <utility>

namespace heddle {
namespace detail {

/// One subscriber's run of a flow. It alone holds the subscriber, and whoever drops it last sends the terminal signal
/// if the job never did, as one that was cancelled before its first step cannot.
template <class T>
class publication {
 public:
  publication(std::shared_ptr<subscriber<T>> to, std::shared_ptr<demand> wanted) noexcept
      : to_(std::move(to)), wanted_(std::move(wanted)) {}
  publication(const publication&) = delete;
  publication& operator=(const publication&) = delete;
  ~publication() {
    if (to_) wanted_->finish(*to_, std::make_exception_ptr(cancelled_error()));
  }

  task<> run(flow<T> items) {
    auto signal = [this](T&& item) -> task<> {
      if (!wanted_->try_take()) co_await wanted_->take();
      try {
        to_->on_next(std::move(item));
      } catch (...) {
        wanted_->subscriber_threw();
      }
    };
    std::exception_ptr failure;
    try {
      co_await items.collect(signal);
    } catch (...) {
      failure = std::current_exception();
    }
    finish(std::move(failure));
  }

  void finish(std::exception_ptr failure) noexcept {
    wanted_->finish(*std::exchange(to_, nullptr), std::move(failure));
  }

 private:
  std::shared_ptr<subscriber<T>> to_;
  std::shared_ptr<demand> wanted_;
};

template <class T>
class flow_publisher final : public publisher<T> {
 public:
  flow_publisher(scope& owner, context where, flow<T> items)
      : owner_(owner), where_(std::move(where)), items_(std::move(items)) {}

  void subscribe(std::shared_ptr<subscriber<T>> to) override {
    if (!to) throw std::invalid_argument("heddle: subscribe was given a null subscriber");
    const auto wanted = std::make_shared<demand>();
    const auto run = std::make_shared<publication<T>>(to, wanted);
    try {
      to->on_subscribe(wanted);
    } catch (...) {
      wanted->subscriber_threw();
    }
    if (wanted->stopped()) return;
    try {
      wanted->attach(
          owner_.launch(to->subscriber_context() + where_, [run, items = items_] { return run->run(items); }));
    } catch (...) {
      run->finish(std::current_exception());
    }
  }

 private:
  scope& owner_;
  context where_;
  flow<T> items_;
};

template <class F>
flow<std::remove_cvref_t<non_void<call_result_t<F>>>> result_as_flow(F& fn) {
  if constexpr (std::is_void_v<call_result_t<F>>) {
    co_await heddle::invoke_task(fn);
  } else {
    co_yield co_await heddle::invoke_task(fn);
  }
}

template <class T>
class flow_subscriber final : public subscriber<T> {
 public:
  explicit flow_subscriber(std::ptrdiff_t prefetch) : items(prefetch), link(prefetch) {}

  void on_subscribe(std::shared_ptr<subscription> offered) override { link.subscribed(std::move(offered)); }
  void on_next(T item) override {
    if (!items.try_send(std::move(item)) && !items.closed()) items.close(publisher_overran());
  }
  void on_error(std::exception_ptr error) override { items.close(link.ended_with(std::move(error))); }
  void on_complete() override {
    link.ended();
    items.close();
  }
  [[nodiscard]] context subscriber_context() const override { return values_; }

  channel<T> items;
  upstream_link link;

 private:
  context values_ = current_context().values();
};

template <class T>
flow<T> read_publisher(std::shared_ptr<publisher<T>> from, std::ptrdiff_t prefetch) {
  struct leaving {
    ~leaving() {
      reader->items.close();
      reader->link.leave();
    }
    std::shared_ptr<flow_subscriber<T>> reader;
  };

  co_await cancellation_point();
  const leaving held{std::make_shared<flow_subscriber<T>>(prefetch)};
  flow_subscriber<T>& reader = *held.reader;
  from->subscribe(held.reader);
  co_await reader.link.open();
  co_yield flows::from(reader.items) | flows::on_each([&reader](const T& /*item*/) { reader.link.took_one(); });
}

}  // namespace detail

/// A publisher of a flow's items. Each subscriber gets a collection of its own, as a job in `owner`, which must outlive
/// every call of `subscribe`. The job's context is the scope's, then the subscriber's, and then `where`.
///
/// The producer waits at each item until that is requested. Cancelling the subscription cancels the job. If the job is
/// cancelled otherwise, or the scope is closed, the subscriber gets `cancelled_error` or `closed_error`. A flow that is
/// not repeatable serves one subscriber, and later ones get `std::logic_error`.
template <class T>
std::shared_ptr<publisher<T>> to_publisher(scope& owner, flow<T> items, context where = {}) {
  return std::make_shared<detail::flow_publisher<T>>(owner, std::move(where), std::move(items));
}

/// The same for a task: it awaits `fn()` for each subscriber, and publishes the result. If that is void, it completes
/// with no item, as a publisher of `std::monostate`.
template <std::invocable F>
auto to_publisher(scope& owner, F fn, context where = {}) {
  return heddle::to_publisher(owner, make_flow([fn = std::move(fn)]() mutable { return detail::result_as_flow(fn); }),
                              std::move(where));
}

/// A publisher as a repeatable flow. Each collection subscribes, with the collector's context values as the
/// subscriber's, and requests no more than its buffer of `prefetch` items has room for.
///
/// Stopping early or being cancelled cancels the subscription, even one that comes later, and does not wait for the
/// publisher. One that sends more than fits fails the flow with `flow_overflow`. A null publisher, or a `prefetch`
/// below 1, throws `std::invalid_argument`.
template <class Publisher, class T = typename Publisher::value_type>
  requires std::derived_from<Publisher, publisher<T>>
flow<T> to_flow(std::shared_ptr<Publisher> from, std::ptrdiff_t prefetch = 64) {
  if (!from) throw std::invalid_argument("heddle: to_flow was given a null publisher");
  detail::at_least(1, prefetch, "the prefetch given to to_flow");
  return make_flow(detail::read_publisher<T>, std::shared_ptr<publisher<T>>(std::move(from)), prefetch);
}

}  // namespace heddle
