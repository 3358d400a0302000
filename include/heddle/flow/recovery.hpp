#pragma once

// Failures and clean-up. These operators see what goes wrong upstream of them, and never a failure of an operator or
// collector downstream. They handle nothing once the collection is cancelled.

#include <heddle/cancellation.hpp>
#include <heddle/flow/sequential.hpp>
#include <heddle/sync/retry.hpp>

#include <exception>
#include <functional>
#include <utility>

namespace heddle {
namespace detail {

template <class Error, class T, class F>
task<> run_catching(const flow<T>& upstream, F& handler, sink<T>& out) {
  std::exception_ptr kept;
  const Error* caught = nullptr;
  try {
    co_return co_await upstream.run(out);
  } catch (const Error& error) {
    if (is_cancelled()) throw;
    kept = std::current_exception();
    caught = &error;
  }

  using remedy = std::remove_cvref_t<call_result_t<F, const Error&>>;
  if constexpr (std::is_void_v<remedy>) {
    co_await heddle::invoke_task(handler, *caught);
  } else if constexpr (std::derived_from<remedy, flow<T>>) {
    co_await run_mapped(handler, *caught, out);
  } else {
    static_assert(std::convertible_to<remedy, T>,
                  "heddle: the function given to catch_error must give nothing, one item, or a flow of the same items");
    co_await emit_to<T>(out, co_await heddle::invoke_task(handler, *caught));
  }
}

}  // namespace detail

namespace flows {

/// If the upstream fails with an `Error`, calls `handler(error)` in place of failing. The handler, which may be a
/// coroutine, gives nothing to end the flow, a last item, or a flow to go on with. It may throw.
template <class Error = std::exception, std::invocable<const Error&> F>
auto catch_error(F handler) {
  return [handler = std::move(handler)]<class T>(flow<T> items) mutable {
    return detail::derive<T>(std::move(items),
                             [handler = std::move(handler)](flow<T>& upstream, detail::sink<T>& out) mutable {
                               return detail::run_catching<Error>(upstream, handler, out);
                             });
  };
}

/// If the upstream fails with an exception that is `worth_retrying`, waits as `policy` says and collects it again from
/// its start, so items may be emitted twice. The failure of the last attempt is the flow's.
///
/// The upstream must be repeatable: piping one that is not throws `std::logic_error`. A bad policy throws
/// `std::invalid_argument`.
template <std::predicate<const std::exception&> Filter>
auto retry(backoff policy, Filter worth_retrying) {
  policy.validate();
  return [policy, worth_retrying = std::move(worth_retrying)]<class T>(flow<T> items) mutable {
    detail::check_retry(items.repeatable());
    return detail::derive<T>(std::move(items), [policy, filter = std::move(worth_retrying)](
                                                   flow<T>& upstream, detail::sink<T>& out) mutable {
      return heddle::retry(policy, [&upstream, &out] { return upstream.run(out); }, std::ref(filter));
    });
  };
}

/// The same, retrying after every `std::exception`.
inline auto retry(backoff policy = {}) {
  return flows::retry(policy, [](const std::exception& /*error*/) { return true; });
}

/// Awaits `cleanup()` under a shield once the upstream has completed, failed or been cancelled, as `heddle::finally`.
template <std::invocable F>
auto finally(F cleanup) {
  return [cleanup = std::move(cleanup)]<class T>(flow<T> items) mutable {
    return detail::derive<T>(std::move(items),
                             [cleanup = std::move(cleanup)](flow<T>& upstream, detail::sink<T>& out) mutable {
                               return heddle::finally([&upstream, &out] { return upstream.run(out); },
                                                      [&cleanup] { return heddle::invoke_task(cleanup); });
                             });
  };
}

/// A repeatable flow that owns a resource while it is collected. As `heddle::bracket`, it awaits `acquire()`, emits
/// all of the flow `use(resource)`, and however that ends, awaits `release(resource)` or `release(resource, ending)`.
template <std::invocable Acquire, std::invocable<call_result_t<Acquire>&> Use, class Release>
auto bracket(Acquire acquire, Use use, Release release) {
  using resource = call_result_t<Acquire>&;
  using item_type = detail::flat_mapped_t<Use, resource>;
  return flow<item_type>::running(true, [acquire = std::move(acquire), use = std::move(use),
                                         release = std::move(release)](detail::sink<item_type>& out) mutable {
    auto emit_all = [&use, &out](resource held) { return detail::run_mapped<Use, resource>(use, held, out); };
    return heddle::bracket(std::ref(acquire), emit_all, std::ref(release));
  });
}

}  // namespace flows
}  // namespace heddle
