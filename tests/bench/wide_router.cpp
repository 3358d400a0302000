// One request through the in-memory client, to a router with a thousand routes and to one with ten.

#include <heddle/dispatchers/runtime.hpp>
#include <heddle/http/test_client.hpp>

#include <string>

#include "harness.hpp"

namespace {

namespace http = heddle::http;

double request_among(int route_count) {
  http::router routes;
  for (int i = 0; i < route_count; ++i) {
    routes.get("/api/thing" + std::to_string(1000 + i) + "/{id}", [](http::request& r) { return r.param("id"); });
  }
  const http::test_client client(std::move(routes));
  const std::string target = "/api/thing" + std::to_string(1000 + route_count / 2) + "/7";
  return bench::ns_per_operation([&](std::int64_t count) {
    heddle::run([&]() -> heddle::task<> {
      for (std::int64_t i = 0; i < count; ++i) bench::verify((co_await client.get(target)).body == "7", "the answer");
    });
  });
}

}  // namespace

int main(int argc, char** argv) {
  return bench::run(argc, argv,
                    {{"route_among_1000", "ns", [] { return request_among(1000); }},
                     {"route_among_1000/among_10", "ns", [] { return request_among(10); }}});
}
