#include <heddle/bridge/request_scope.hpp>

#include "../../samples/glib/glib_dispatcher.hpp"
#include "../../samples/libuv/uv_dispatcher.hpp"
#include "conformance.hpp"
#include "event_dispatcher.hpp"
#include "evhttp_bridge.hpp"
#include "scripted_server.hpp"
#include "thread_latch.hpp"

#include <event2/thread.h>
#include <unistd.h>

#include <thread>

namespace io = heddle::io;

namespace {

void resume(void* waiting) { static_cast<heddle::continuation<>*>(waiting)->resume(); }

struct uv_host {
  uv_host() {
    uv_loop_init(&host);
    subject.emplace(host);
  }
  ~uv_host() {
    subject.reset();
    uv_run(&host, UV_RUN_DEFAULT);
    CHECK(uv_loop_close(&host) == 0);
  }
  void turn() { uv_run(&host, UV_RUN_ONCE); }
  void call_back(heddle::continuation<>& waiting) {
    request.data = &waiting;
    uv_queue_work(&host, &request, [](uv_work_t*) {}, [](uv_work_t* ended, int) { resume(ended->data); });
  }

  uv_work_t request{};
  uv_loop_t host{};
  std::optional<uv_dispatcher> subject;
};

struct glib_host {
  void turn() const { g_main_context_iteration(host.get(), TRUE); }
  void call_back(heddle::continuation<>& waiting) const {
    const GSourceFunc once = [](gpointer data) -> gboolean {
      resume(data);
      return G_SOURCE_REMOVE;
    };
    GSource* idle = g_idle_source_new();
    g_source_set_callback(idle, once, &waiting, nullptr);
    g_source_attach(idle, host.get());
    g_source_unref(idle);
  }

  std::unique_ptr<GMainContext, void (*)(GMainContext*)> host{g_main_context_new(), g_main_context_unref};
  std::optional<glib_dispatcher> subject{host.get()};
};

struct libevent_host {
  static event_base* make_base() {
    static const int failed = evthread_use_pthreads();
    CHECK(failed == 0);
    return event_base_new();
  }
  void turn() const { event_base_loop(host.get(), EVLOOP_ONCE | EVLOOP_NO_EXIT_ON_EMPTY); }
  void call_back(heddle::continuation<>& waiting) const {
    const event_callback_fn once = [](evutil_socket_t, short, void* data) { resume(data); };
    event_base_once(host.get(), -1, EV_TIMEOUT, once, &waiting, nullptr);
  }

  std::unique_ptr<event_base, void (*)(event_base*)> host{make_base(), event_base_free};
  std::optional<event_dispatcher> subject{*host};
};

/// Makes a library's loop, runs it and destroys it, all on a thread of its own.
template <class Host>
class hosted final : heddle::runnable {
 public:
  hosted() { started_.wait(); }
  ~hosted() {
    subject().post(*this);
    thread_.join();
  }
  [[nodiscard]] Host& host() const { return *host_; }
  [[nodiscard]] heddle::dispatcher& subject() const { return *host_->subject; }

 private:
  void run() noexcept override { stopped_ = true; }

  Host* host_ = nullptr;
  bool stopped_ = false;
  thread_latch started_{1};
  std::thread thread_{[this] {
    heddle::set_thread_name("host");
    Host made;
    host_ = &made;
    started_.count_down();
    while (!stopped_) made.turn();
  }};
};

template <class Host>
std::shared_ptr<heddle::dispatcher> make_hosted() {
  const auto running = std::make_shared<hosted<Host>>();
  return {running, &running->subject()};
}

/// Runs `body` on this thread's loop, beside a libevent server on another thread.
void with_evhttp(const evhttp_bridge::handler& handle, heddle::duration timeout,
                 const std::function<task<>(io::endpoint)>& body) {
  const hosted<libevent_host> running;
  io::tcp_listener listener(io::endpoint::loopback());
  const io::endpoint address = listener.local_endpoint();
  on_loop([&] {
    heddle::dispatcher& here = *heddle::current_dispatcher();
    return within(running.subject(), [&]() -> task<> {
      const std::unique_ptr<evhttp, void (*)(evhttp*)> server(evhttp_new(running.host().host.get()), evhttp_free);
      evhttp_accept_socket(server.get(), listener.release());
      heddle::owned_scope requests;
      const evhttp_bridge bridge(*server, requests, timeout, handle);
      co_await heddle::finally([&] { return within(here, [&] { return body(address); }); },
                               [&] { return requests.close(); });
    });
  });
}

task<std::unique_ptr<peer>> ask(io::endpoint server, std::string path, std::string method = "GET") {
  auto client = std::make_unique<peer>(co_await io::tcp_socket::connect(server));
  co_await client->send(method + ' ' + path + " HTTP/1.1\r\nHost: x\r\nX-Request-Id: r-1\r\nConnection: close\r\n\r\n");
  co_return client;
}

task<std::string> answer_to(io::endpoint server, std::string path) {
  const auto client = co_await ask(server, std::move(path));
  co_return co_await client->rest();
}

}  // namespace

TEST_CASE("libuv's loop conforms") { conformance::check(make_hosted<uv_host>); }
TEST_CASE("GLib's loop conforms") { conformance::check(make_hosted<glib_host>); }
TEST_CASE("libevent's loop conforms") { conformance::check(make_hosted<libevent_host>); }

TEST_CASE_TEMPLATE("shutdown serves the callback that a cancelled task waits for", Host, uv_host, glib_host,
                   libevent_host) {
  Host main_loop;
  heddle::runtime runtime;
  heddle::owned_scope jobs(runtime, *main_loop.subject);
  heddle::continuation<> waiting;
  const heddle::job asking = jobs.launch(
      [&] { return heddle::from_callback([&](heddle::continuation<> done) { waiting = std::move(done); }); });
  main_loop.subject->run_pending();
  runtime.root().cancel();
  main_loop.subject->run_pending();
  REQUIRE(!asking.done());

  main_loop.call_back(waiting);
  main_loop.subject->turn_until_ended(runtime.root(), [&] { main_loop.turn(); });
  CHECK(runtime.root().done());
}

TEST_CASE("on GLib, other tasks go on while one runs a nested loop") {
  glib_host main_loop;
  heddle::runtime runtime;
  heddle::owned_scope jobs(runtime, *main_loop.subject);
  bool dismissed = false;
  const heddle::job dialog = jobs.launch([&] {
    jobs.launch([&] { dismissed = true; });
    while (!dismissed) main_loop.turn();
  });
  while (!dialog.done()) main_loop.turn();
  CHECK(dialog.state() == heddle::job_state::completed);
  runtime.root().cancel();
  main_loop.subject->drain(runtime.root());
}

TEST_CASE("a libevent request resumes on the server's own thread, with its id") {
  const auto handle = [](evhttp_request&, heddle::scope&) -> task<std::string> {
    std::string story = heddle::thread_name();
    co_await heddle::sleep_for(1ms);
    story += ' ' + heddle::thread_name();
    story += ' ' + co_await heddle::with_context(heddle::cpu, [] { return heddle::current_request()->id; });
    co_return story + ' ' + heddle::thread_name();
  };
  with_evhttp(handle, 1h, [](io::endpoint server) -> task<> {
    CHECK((co_await answer_to(server, "/")).ends_with("\r\n\r\nhost host r-1 host"));
  });
}

TEST_CASE("libevent answers HEAD with the body's length and no body") {
  const auto handle = [](evhttp_request&, heddle::scope&) -> task<std::string> { co_return "hello"; };
  with_evhttp(handle, 1h, [](io::endpoint server) -> task<> {
    const auto client = co_await ask(server, "/", "HEAD");
    CHECK(has(co_await client->head(), "Content-Length: 5\r\n"));
    CHECK((co_await client->rest()).empty());
  });
}

TEST_CASE("a libevent request and its children are cancelled when the client closes or resets") {
  heddle::channel<std::string> story(heddle::unlimited);
  const auto child = [&]() -> task<> {
    co_await story.send("started");
    // Always ready, so the client's leaving is seen only if tasks let libevent poll.
    const auto spin = []() -> task<> {
      for (;;) co_await heddle::yield();
    };
    co_await heddle::finally(spin, [&] { return story.send("ended on " + heddle::thread_name()); });
  };
  const auto handle = [&](evhttp_request&, heddle::scope& children) -> task<std::string> {
    children.launch(child);
    co_return "never sent";
  };
  with_evhttp(handle, 1h, [&](io::endpoint server) -> task<> {
    for (const bool reset : {false, true}) {
      const auto client = co_await ask(server, "/");
      CHECK(co_await story.receive() == "started");
      reset ? client->socket.abort() : client->socket.close();
      CHECK(co_await story.receive() == "ended on host");
    }
  });
}

TEST_CASE("a libevent request that fails gets a bare 500, and one that is late a 504") {
  const auto fail = [](evhttp_request&, heddle::scope&) -> task<std::string> { throw std::domain_error("secret"); };
  with_evhttp(fail, 1h, [](io::endpoint server) -> task<> {
    const std::string answer = co_await answer_to(server, "/");
    CHECK(answer.starts_with("HTTP/1.1 500"));
    CHECK(!has(answer, "secret"));
  });
  const auto dawdle = [](evhttp_request&, heddle::scope&) -> task<std::string> {
    co_await heddle::sleep_for(1h);
    co_return "late";
  };
  with_evhttp(dawdle, 5ms, [](io::endpoint server) -> task<> {
    CHECK((co_await answer_to(server, "/")).starts_with("HTTP/1.1 504"));
  });
}
