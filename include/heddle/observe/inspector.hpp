#pragma once

// Link heddle::inspector for these.

#include <heddle/http/router.hpp>
#include <heddle/observe/loop_recorder.hpp>
#include <heddle/observe/metrics.hpp>
#include <heddle/observe/snapshot.hpp>

#include <optional>
#include <string>
#include <vector>

namespace heddle::observe {

/// What the inspector shows, and where.
struct inspector_options {
  /// The page is at this path followed by a slash.
  std::string prefix = "/debug";
  /// By default, the runtime that serves the page.
  subject of{};
  /// What `metrics` under the prefix shows. By default, `of` and the requests of the router that it is mounted on.
  std::optional<metrics> meter{};
  /// Runs of an event loop for the page to step through.
  std::vector<loop_recording> recordings{};
};

/// Serves the live page, the task tree, metrics and traces under `options.prefix`. Nothing is served unless this is
/// called. They show names, request ids, logged values and source paths, and let a visitor start a trace: put them
/// behind your own middleware, or on a server that only you can reach.
///
/// Snapshots and traces are put together on a thread of the inspector's own, which starts when first needed.
void mount_inspector(http::router& routes, inspector_options options = {});

/// A snapshot as JSON, as `tasks` under the prefix serves it. Bytes that are not UTF-8 become U+FFFD.
[[nodiscard]] std::string to_json(const snapshot& taken);

}  // namespace heddle::observe
