#pragma once

#include <heddle/http/router.hpp>
#include <heddle/observe/log_context.hpp>

#include <functional>
#include <memory>

namespace heddle::observe {

/// Logs a line for each request, however it ended: `routes.on_finish(heddle::observe::access_log());`.
///
/// The line has the log context, the peer, the method, the path as it was sent, the status, the body's size and the
/// time taken. The query is left out, as it may hold secrets. It goes to `logger`, or else the default one, at `info`.
[[nodiscard]] std::function<void(const http::request&, const http::summary&)> access_log(
    std::shared_ptr<spdlog::logger> logger = nullptr);

}  // namespace heddle::observe
