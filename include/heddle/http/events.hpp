#pragma once

#include <heddle/clock.hpp>
#include <heddle/flow/flow.hpp>
#include <heddle/http/response.hpp>

#include <chrono>
#include <optional>
#include <string>

namespace heddle::http {

/// One server-sent event.
struct event {
  /// Any UTF-8 text. The client gets each line break as `\n`.
  std::string data{};
  /// The event's type, for `addEventListener`. Empty means "message". It must hold no line break.
  std::string name{};
  /// If not empty, what the client sends as `Last-Event-ID` when it reconnects. It must hold no line break or NUL.
  std::string id{};
  /// How long the client should wait before it reconnects.
  std::optional<std::chrono::milliseconds> retry{};
};

/// A `text/event-stream` response that sends each event of `source` as it comes, and ends when `source` does.
///
/// The flow runs in the request's scope: a slow client holds it back, and one that leaves cancels it. A comment is sent
/// every `heartbeat`, unless that is zero, so that proxies keep a quiet stream open.
/// An unfit name or id fails the request.
[[nodiscard]] response events(flow<event> source, duration heartbeat = std::chrono::seconds(15));

}  // namespace heddle::http
