// A small shop with tasks in every state, for the tests of the live page and of the gdb command to look at.

#include <heddle/heddle.hpp>
#include <heddle/http/server.hpp>
#include <heddle/io/signals.hpp>
#include <heddle/observe/inspector.hpp>

#include <atomic>
#include <cstdio>
#include <thread>

#include "../../samples/loop_recording/examples.hpp"

namespace {

namespace http = heddle::http;
using namespace std::chrono_literals;
using heddle::task;

constexpr heddle::context_key<std::string> user{"user", heddle::logged};

heddle::channel<int> orders(0);

task<int> next_order() { co_return (co_await orders.receive()).value_or(0); }

task<> pack_orders() { co_await next_order(); }

task<> ask_supplier(std::chrono::milliseconds delay) { co_await heddle::sleep_for(delay); }

task<> refresh_prices() { co_await heddle::when_all(ask_supplier(1h), ask_supplier(1h), ask_supplier(1h)); }

void compute(std::chrono::milliseconds span) {
  for (const auto end = heddle::now() + span; heddle::now() < end;) heddle::throw_if_cancelled();
}

task<> read_stock() {
  co_await heddle::with_context(heddle::blocking, [] { std::this_thread::sleep_for(4ms); });
}

task<> price_items(std::chrono::milliseconds span) {
  co_await heddle::with_context(heddle::cpu, [span] { compute(span); });
}

task<std::string> checkout(http::request& request) {
  const auto supplier_delay = std::chrono::milliseconds(request.query().get<unsigned>("wait", 6));
  const auto work = std::chrono::milliseconds(request.query().get<unsigned>("work", 2));
  co_await heddle::when_all(ask_supplier(supplier_delay), read_stock());
  co_await price_items(work);
  co_return "paid\n";
}

task<> open_shop() {
  heddle::io::signal_set stop{SIGTERM};
  heddle::event stopped;
  std::atomic<bool> released = false;
  auto recordings = co_await record_examples();

  http::router routes;
  routes.get("/checkout", checkout);
  routes.get("/report", [&] { released.wait(false); });  // blocks its loop
  routes.get("/release", [&] {
    released = true;
    released.notify_all();
  });
  routes.get("/named", [&](http::request& request) {
    const auto name = request.query().get<std::string>("name");
    request.scope().launch(heddle::named(name) + user(name), [&]() -> task<> { co_await stopped.wait(); });
  });
  heddle::observe::mount_inspector(routes, {.recordings = std::move(recordings)});
  http::server server(std::move(routes));

  co_await heddle::with_scope([&](heddle::scope& shop) -> task<> {
    for (int i = 0; i < 200; ++i) shop.launch_daemon(heddle::named("packer"), pack_orders);
    shop.launch_daemon(heddle::named("price feed") + user("ada"), refresh_prices);
    shop.launch([&] { return server.serve(); });
    co_await heddle::yield();
    std::printf("listening on %s\n", server.url().c_str());
    std::fflush(stdout);
    co_await stop.wait();
    shop.cancel_children();
  });
}

}  // namespace

int main() { heddle::run({.loops = 2}, open_shop); }
