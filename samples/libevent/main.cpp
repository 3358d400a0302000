// libevent's HTTP server with coroutine handlers.
//
//   heddle_libevent [PORT]
//   curl http://127.0.0.1:PORT/        says which threads the request ran on
//   curl http://127.0.0.1:PORT/slow    waits until curl is interrupted, or the deadline passes

#include "event_dispatcher.hpp"
#include "evhttp_bridge.hpp"

#include <heddle/bridge/request_scope.hpp>
#include <heddle/heddle.hpp>

#include "../small_number.hpp"

#include <event2/thread.h>
#include <netinet/in.h>

#include <csignal>
#include <cstdio>
#include <print>

using namespace std::chrono_literals;

namespace {

heddle::task<std::string> handle(evhttp_request& request, heddle::scope& /*children*/) {
  if (evhttp_request_get_uri(&request) == std::string_view("/slow")) {
    co_await heddle::finally([] { return heddle::sleep_for(1h); },
                             [] { std::println(stderr, "gave up on {}", heddle::current_request()->id); });
  }
  const std::string worker = co_await heddle::with_context(heddle::cpu, heddle::thread_name);
  co_return heddle::current_request()->id + " computed on " + worker + ", answered on " + heddle::thread_name() + "\n";
}

template <class T>
using owned = std::unique_ptr<T, void (*)(T*)>;

}  // namespace

int main(int argc, char** argv) try {
  heddle::set_thread_name("evhttp-main");
  evthread_use_pthreads();
  const owned<event_base> base(event_base_new(), event_base_free);
  const owned<evhttp> server(evhttp_new(base.get()), evhttp_free);
  evhttp_set_max_headers_size(server.get(), 64 << 10);
  evhttp_set_max_body_size(server.get(), 1 << 20);
  evhttp_bound_socket* bound =
      evhttp_bind_socket_with_handle(server.get(), "127.0.0.1", argc > 1 ? small_number(argv[1]) : 0);
  if (bound == nullptr) throw std::runtime_error("cannot listen on that port");

  const auto stop = [](evutil_socket_t, short, void* running) {
    event_base_loopbreak(static_cast<event_base*>(running));
  };
  const owned<event> interrupt(evsignal_new(base.get(), SIGINT, stop, base.get()), event_free);
  evsignal_add(interrupt.get(), nullptr);

  event_dispatcher on_libevent(*base);
  heddle::runtime runtime;
  heddle::owned_scope requests(runtime, on_libevent);
  const evhttp_bridge bridge(*server, requests, 30s, handle);

  sockaddr_in local{};
  socklen_t size = sizeof local;
  getsockname(evhttp_bound_socket_get_fd(bound), reinterpret_cast<sockaddr*>(&local), &size);
  std::println("listening on http://127.0.0.1:{}", ntohs(local.sin_port));
  std::fflush(stdout);
  event_base_dispatch(base.get());

  runtime.root().cancel();
  on_libevent.turn_until_ended(runtime.root(), [&] { event_base_loop(base.get(), EVLOOP_ONCE); });
  // libevent writes the last 503s in the turn after they were given to it.
  event_base_loop(base.get(), EVLOOP_ONCE | EVLOOP_NONBLOCK);
} catch (const std::exception& failure) {
  std::println(stderr, "{}", failure.what());
  return 1;
}
