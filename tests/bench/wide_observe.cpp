// What observing costs: metrics for each request, a trace for each event, and a snapshot of a large tree.

#include <heddle/heddle.hpp>
#include <heddle/http/test_client.hpp>
#include <heddle/observe/inspector.hpp>
#include <heddle/observe/trace.hpp>

#include "harness.hpp"

namespace {

namespace http = heddle::http;
namespace observe = heddle::observe;
using heddle::task;

/// The least of several runs: these rows are differences, which noise would swamp.
double best_ns(const std::function<void(std::int64_t)>& work) {
  return std::min({bench::ns_per_operation(work), bench::ns_per_operation(work), bench::ns_per_operation(work)});
}

double request_ns(bool with_metrics) {
  http::router routes;
  routes.get("/plaintext", [] { return "Hello, World!"; });
  if (with_metrics) observe::metrics().count_requests(routes);
  const http::test_client client(std::move(routes));
  return best_ns([&](std::int64_t n) {
    heddle::run([&]() -> task<> {
      for (std::int64_t i = 0; i < n; ++i) {
        const http::test_response answer = co_await client.get("/plaintext");
        bench::verify(answer.status == 200, "status");
      }
    });
  });
}

double yield_ns() {
  return best_ns([](std::int64_t n) {
    heddle::run([n] {
      return heddle::with_context(heddle::named("yielder"), [n]() -> task<> {
        for (std::int64_t i = 0; i < n; ++i) co_await heddle::yield();
      });
    });
  });
}

double trace_event_ns() {
  const double plain = yield_ns();
  observe::start_trace();
  const double traced = yield_ns();
  observe::stop_trace();
  bench::verify(observe::read_trace().wrapped, "the buffer filled");
  return (traced - plain) / 2;  // A step is two events: its beginning and its end.
}

task<> inner(heddle::event& done) { co_await done.wait(); }
task<> outer(heddle::event& done) { co_await inner(done); }

/// The time of `look` at 100,000 parked tasks, each with a name of its own and a stack of two frames.
double looking_ms(const std::function<void()>& look) {
  return heddle::run({.stall_warning = heddle::duration::max()}, [&] {
    return heddle::with_scope([&](heddle::scope& s) -> task<double> {
      auto& done = s.make<heddle::event>();
      for (int i = 0; i < 100'000; ++i) s.launch(heddle::named("task " + std::to_string(i)), outer, std::ref(done));
      co_await heddle::yield();
      const double taken = 1e3 * bench::seconds(look);
      done.set();
      co_return taken;
    });
  });
}

void snapshot_as_json() {
  const observe::snapshot taken = observe::take_snapshot();
  bench::verify(taken.job_count == 100'001 && !to_json(taken).empty(), "job count");
}

void scrape() { bench::verify(observe::metrics().text().find("} 100000\n") != std::string::npos, "job count"); }

}  // namespace

int main(int argc, char** argv) {
  return bench::run(argc, argv,
                    {{"metrics_per_request", "ns", [] { return request_ns(true) - request_ns(false); }},
                     {"trace_event", "ns", trace_event_ns},
                     {"snapshot_100000_tasks", "ms", [] { return looking_ms(snapshot_as_json); }},
                     {"metrics_scrape_100000_tasks", "ms", [] { return looking_ms(scrape); }}});
}
