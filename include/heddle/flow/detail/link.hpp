#pragma once

// A channel as the link between a producer in a job of its own and a consumer in the collecting task.

#include <heddle/context.hpp>
#include <heddle/flow/flow.hpp>
#include <heddle/sync/channel.hpp>

#include <functional>
#include <optional>
#include <utility>

namespace heddle::detail {

template <class T>
task<> send_when_room(channel<T>& link, T item, stage& at) {
  delivery failed;
  try {
    co_await link.send(std::move(item));
  } catch (...) {
    failed = at.fail();
  }
  if (failed) co_await *failed;
}

template <class T>
task<> send_all(flow<T> items, channel<T>& link) {
  co_await items.feed([&link](T&& item, stage& at) -> delivery {
    if (link.try_send(std::move(item))) return {};
    return send_when_room(link, std::move(item), at);  // NOLINT(bugprone-use-after-move): a refusal leaves the item.
  });
}

/// An item that was received is passed on even if the job has just been cancelled, so that none is lost.
template <class T>
task<> receive_all(channel<T>& link, sink<T>& out) {
  for (;;) {
    std::optional<T> item = co_await link.receive();
    if (!item) co_return;
    if (delivery rest = out.accept(std::move(*item))) co_await *rest;
  }
}

/// Runs `producer` as a child job in `where`, calls `close` when it ends, and meanwhile awaits `consumer`.
///
/// The producer's failure does not interrupt the consumer, which may be in the middle of an item: it is thrown once the
/// consumer has ended. If the consumer never gets that far, it goes to the error handler.
task<> run_beside(context where, task<> producer, std::function<void()> close, task<> consumer);

/// Passes what `producer` sends through `link` to `out`.
template <class T>
task<> pump(task<> producer, channel<T>& link, sink<T>& out, context where = {}) {
  return run_beside(std::move(where), std::move(producer), [&link] { link.close(); }, receive_all(link, out));
}

}  // namespace heddle::detail
