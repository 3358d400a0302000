// The service that docs/tutorial.md builds.

#include "quotes.hpp"

#include <heddle/http/server.hpp>
#include <heddle/io/signals.hpp>

#include <csignal>
#include <print>

using namespace std::chrono_literals;

int main() {
  heddle::io::signal_set stop{SIGINT, SIGTERM};
  heddle::http::server server(make_routes({{"acme", 30ms, 120}, {"bolt", 80ms, 100}, {"crate", 5s, 10}}),
                              {.port = 8080});
  std::println("try: curl {}/price/tea", server.url());

  heddle::run([&] {
    return heddle::with_scope([&](heddle::scope& s) {
      s.launch([&] { return server.serve(); });
      s.launch_daemon([&]() -> heddle::task<> {
        co_await stop.wait();
        server.drain();
      });
    });
  });
}
