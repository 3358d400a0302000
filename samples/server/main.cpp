// An HTTP server whose routes show what heddle does for a request. See routes.cpp.

#include <heddle/heddle.hpp>
#include <heddle/http/server.hpp>
#include <heddle/io/signals.hpp>
#ifdef HEDDLE_WITH_TLS
#include <heddle/http/https.hpp>
#endif
#ifdef HEDDLE_WITH_INSPECTOR
#include <heddle/observe/inspector.hpp>

#include "../loop_recording/examples.hpp"
#endif

#include "../small_number.hpp"

#include <getopt.h>

#include <array>
#include <cstdio>
#include <print>
#include <stdexcept>
#include <string>

#include "routes.hpp"

namespace {

namespace http = heddle::http;

constexpr const char* usage = R"(usage: heddle_server [--port N] [--loops N] [--cert FILE --key FILE] [--inspect]
  --port N      listen on this port of 127.0.0.1; 0 picks a free one (default 8080)
  --loops N     the number of event loops (default: one for each CPU)
  --cert FILE   speak HTTPS with this PEM certificate chain...
  --key FILE    ...and this PEM key
  --inspect     serve the live page at /debug/, with /debug/tasks and /debug/metrics
)";

struct settings {
  std::uint16_t port = 8080;
  std::uint16_t loops = 0;
  std::string certificate;
  std::string key;
  bool inspect = false;
  bool help = false;
};

settings read_settings(int argc, char** argv) {
  static constexpr auto known = std::to_array<option>({
      {"port", required_argument, nullptr, 'p'},
      {"loops", required_argument, nullptr, 'l'},
      {"cert", required_argument, nullptr, 'c'},
      {"key", required_argument, nullptr, 'k'},
      {"inspect", no_argument, nullptr, 'i'},
      {"help", no_argument, nullptr, 'h'},
      {},
  });
  settings given;
  for (int letter = 0; (letter = getopt_long(argc, argv, "h", known.data(), nullptr)) != -1;) {
    if (letter == 'p') given.port = small_number(optarg);
    if (letter == 'l') given.loops = small_number(optarg);
    if (letter == 'c') given.certificate = optarg;
    if (letter == 'k') given.key = optarg;
    if (letter == 'i') given.inspect = true;
    if (letter == 'h') given.help = true;
    if (letter == '?') throw std::invalid_argument("see --help");
  }
  if (optind < argc) throw std::invalid_argument(argv[optind] + std::string(" is not an option: see --help"));
  if (given.certificate.empty() != given.key.empty()) throw std::invalid_argument("give both --cert and --key");
  return given;
}

http::tls_layer tls_for(const settings& given) {
  if (given.certificate.empty()) return {};
#ifdef HEDDLE_WITH_TLS
  return http::https(given.certificate, given.key);
#else
  throw std::invalid_argument("this build has no TLS: install OpenSSL's headers and build again");
#endif
}

heddle::task<> add_inspector([[maybe_unused]] http::router& routes) {
#ifdef HEDDLE_WITH_INSPECTOR
  auto recordings = co_await record_examples();
  heddle::observe::mount_inspector(routes, {.recordings = std::move(recordings)});
#else
  throw std::invalid_argument("this build has no inspector: install nlohmann-json and build again");
#endif
}

heddle::task<> serve(const settings& given) {
  heddle::io::signal_set stop{SIGTERM, SIGINT};
  http::router routes = make_routes();
  if (given.inspect) co_await add_inspector(routes);
  http::server server(std::move(routes), {.port = given.port, .tls = tls_for(given)});
  std::println("listening on {}", server.url());
  std::fflush(stdout);

  const auto drain_when_told = [&]() -> heddle::task<> {
    co_await stop.wait();
    server.drain();
  };
  co_await heddle::when_all(server.serve(), drain_when_told);
}

}  // namespace

int main(int argc, char** argv) {
  try {
    const settings given = read_settings(argc, argv);
    if (given.help) {
      std::print("{}", usage);
    } else {
      heddle::run({.loops = given.loops}, [&] { return serve(given); });
    }
    return 0;
  } catch (const std::exception& error) {
    std::println(stderr, "heddle_server: {}", error.what());
    return 1;
  }
}
