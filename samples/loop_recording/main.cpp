// Records two runs of an event loop, prints what each printed, and serves the page that steps through them.

#include <heddle/heddle.hpp>
#include <heddle/http/server.hpp>
#include <heddle/observe/inspector.hpp>

#include <cstdio>
#include <print>

#include "examples.hpp"

namespace {

heddle::task<> record_and_serve() {
  const auto recordings = co_await record_examples();
  for (const auto& recording : recordings) {
    std::println("{}", recording.title);
    for (const auto& line : recording.output) std::println("  {}", line);
  }

  heddle::http::router routes;
  heddle::observe::mount_inspector(routes, {.recordings = recordings});
  heddle::http::server server(std::move(routes), {.loops = 1});
  std::println("step through them at {}/debug/#loop", server.url());
  std::fflush(stdout);
  co_await server.serve();
}

}  // namespace

int main() { heddle::run(record_and_serve); }
