#pragma once

#include <heddle/http/client.hpp>

#include "scripted_server.hpp"

namespace http = heddle::http;
using reason = http::client_error::reason;

/// A client's script and a server's, played side by side.
using client_side = std::function<task<>(http::client&, scripted_server&)>;
using server_side = std::function<task<>(scripted_server&)>;

inline void play(const client_side& ask, const server_side& serve, const http::client_options& options = {}) {
  scripted_server server;
  on_loop([&]() -> task<> {
    http::client web(options);
    co_await together([&] { return ask(web, server); }, [&] { return serve(server); });
  });
}

inline task<http::response> upload(http::client& web, std::string url, http::body_producer producer,
                                   http::headers fields = {}) {
  return web.send(
      {.method = "POST", .url = std::move(url), .headers = std::move(fields), .producer = std::move(producer)});
}
