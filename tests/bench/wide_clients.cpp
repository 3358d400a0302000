// What heddle's clients cost over the libraries beneath them. Each rival is the library's own callback API, on a bare
// epoll or poll loop, against the same server.

#include <heddle/heddle.hpp>
#include <heddle/http/client.hpp>
#include <heddle/http/server.hpp>

#include "harness.hpp"
#include "redis.hpp"

#include <curl/curl.h>
#include <hiredis/async.h>
#include <poll.h>
#include <sys/epoll.h>
#include <unistd.h>

#include <array>
#include <thread>

namespace {

using heddle::task;

/// Nanoseconds for each `operation`, with `width` tasks awaiting one after another.
template <class Operation, class IsRight>
double time_tasks(heddle::runtime& runtime, int width, Operation operation, IsRight is_right) {
  return bench::ns_per_operation([&](std::int64_t left) {
    runtime.run([&] {
      return heddle::with_scope([&](heddle::scope& s) {
        for (int each = 0; each < width; ++each) {
          s.launch([&]() -> task<> {
            while (left-- > 0) bench::verify(is_right(co_await operation()), "reply");
          });
        }
      });
    });
  });
}

int redis_port() { return std::stoi(std::getenv("REDIS_PORT")); }

double redis_through_heddle(int width) {
  heddle::runtime runtime;
  std::optional<redis::client> cache;
  runtime.run([&] { cache.emplace(heddle::io::endpoint::loopback(redis_port())); });
  const double time = time_tasks(
      runtime, width, [&] { return cache->command("INCR", "count"); },
      [](const redis::reply& got) { return got.integer > 0; });
  runtime.run([&] { return cache->close(); });
  return time;
}

class raw_redis {
 public:
  raw_redis() {
    context_->ev.data = this;
    context_->ev.addWrite = [](void* self) { static_cast<raw_redis*>(self)->wanted_.events = POLLIN | POLLOUT; };
    context_->ev.delWrite = [](void* self) { static_cast<raw_redis*>(self)->wanted_.events = POLLIN; };
  }
  ~raw_redis() { redisAsyncFree(context_); }

  double time(int width) {
    return bench::ns_per_operation([&](std::int64_t count) {
      unsent_ = unanswered_ = count;
      for (int each = 0; each < width; ++each) send();
      while (unanswered_ > 0) {
        ::poll(&wanted_, 1, -1);
        if ((wanted_.revents & POLLIN) != 0) redisAsyncHandleRead(context_);
        if ((wanted_.revents & POLLOUT) != 0) redisAsyncHandleWrite(context_);
      }
    });
  }

 private:
  void send() {
    std::array words{"INCR", "count"};
    if (unsent_-- > 0) redisAsyncCommandArgv(context_, on_reply, this, 2, words.data(), nullptr);
  }
  static void on_reply(redisAsyncContext* /*context*/, void* answer, void* self) {
    bench::verify(answer != nullptr && static_cast<redisReply*>(answer)->integer > 0, "INCR");
    --static_cast<raw_redis*>(self)->unanswered_;
    static_cast<raw_redis*>(self)->send();
  }

  redisAsyncContext* context_ = redisAsyncConnect("127.0.0.1", redis_port());
  pollfd wanted_{context_->c.fd, POLLIN, 0};
  std::int64_t unsent_ = 0;
  std::int64_t unanswered_ = 0;
};

constexpr std::string_view greeting = "Hello, World!";

/// An HTTP server on a thread of its own.
class greeter {
 public:
  ~greeter() { server_.drain(); }
  [[nodiscard]] std::string url() const { return server_.url(); }

 private:
  heddle::http::server server_{std::move(heddle::http::router().get("/", [] { return greeting; })), {.loops = 1}};
  std::jthread thread_{[this] { heddle::run([this] { return server_.serve(); }); }};
};

double curl_through_heddle(int width) {
  const greeter server;
  heddle::runtime runtime;
  const heddle::http::client web({.proxy = ""});
  return time_tasks(
      runtime, width, [&, url = server.url()] { return web.get(url); },
      [](const heddle::http::response& got) { return got.body == greeting; });
}

/// Sets each handle's options once and reuses it, and keeps no header.
class raw_curl {
 public:
  explicit raw_curl(int width) : handles_(static_cast<std::size_t>(width)) {
    curl_multi_setopt(multi_, CURLMOPT_SOCKETFUNCTION, on_socket);
    curl_multi_setopt(multi_, CURLMOPT_SOCKETDATA, this);
    curl_multi_setopt(multi_, CURLMOPT_TIMERFUNCTION, on_timer);
    curl_multi_setopt(multi_, CURLMOPT_TIMERDATA, this);
    curl_multi_setopt(multi_, CURLMOPT_MAXCONNECTS, 256L);
    for (CURL*& easy : handles_) {
      easy = curl_easy_init();
      curl_easy_setopt(easy, CURLOPT_URL, server_.url().c_str());
      curl_easy_setopt(easy, CURLOPT_PROXY, "");
      curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
      curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_body);
    }
  }
  ~raw_curl() {
    for (CURL* easy : handles_) curl_easy_cleanup(easy);
    curl_multi_cleanup(multi_);
    ::close(epoll_);
  }

  double time() {
    return bench::ns_per_operation([&](std::int64_t count) {
      for (CURL* easy : handles_) curl_multi_add_handle(multi_, easy);
      for (std::int64_t unsent = count - std::ssize(handles_); count > 0;) {
        turn();
        for (int left = 0; const CURLMsg* ended = curl_multi_info_read(multi_, &left); --count) {
          bench::verify(ended->data.result == CURLE_OK, "GET");
          CURL* const easy = ended->easy_handle;
          curl_multi_remove_handle(multi_, easy);
          if (unsent-- > 0) curl_multi_add_handle(multi_, easy);
        }
      }
    });
  }

 private:
  void turn() {
    std::array<epoll_event, 64> events;
    int running = 0;
    const int count = timeout_ == 0 ? 0 : ::epoll_wait(epoll_, events.data(), events.size(), timeout_);
    if (count <= 0) {
      timeout_ = -1;
      curl_multi_socket_action(multi_, CURL_SOCKET_TIMEOUT, 0, &running);
    }
    for (int at = 0; at < count; ++at) {
      const int found = (events[at].events & EPOLLOUT) != 0 ? CURL_CSELECT_OUT : CURL_CSELECT_IN;
      curl_multi_socket_action(multi_, events[at].data.fd, found, &running);
    }
  }

  static int on_socket(CURL* /*easy*/, curl_socket_t fd, int what, void* data, void* known) {
    const auto& self = *static_cast<raw_curl*>(data);
    epoll_event wanted{((what & CURL_POLL_IN) != 0 ? EPOLLIN : 0U) | ((what & CURL_POLL_OUT) != 0 ? EPOLLOUT : 0U),
                       {.fd = fd}};
    const int change = known != nullptr ? EPOLL_CTL_MOD : EPOLL_CTL_ADD;
    if (known == nullptr) curl_multi_assign(self.multi_, fd, data);
    ::epoll_ctl(self.epoll_, what == CURL_POLL_REMOVE ? EPOLL_CTL_DEL : change, fd, &wanted);
    return 0;
  }
  static int on_timer(CURLM* /*multi*/, long milliseconds, void* self) {
    static_cast<raw_curl*>(self)->timeout_ = static_cast<int>(milliseconds);
    return 0;
  }
  static std::size_t on_body(char* data, std::size_t /*one*/, std::size_t size, void* /*unused*/) {
    bench::verify(std::string_view(data, size) == greeting, "GET");
    return size;
  }

  greeter server_;
  CURLM* multi_ = curl_multi_init();
  std::vector<CURL*> handles_;
  int epoll_ = ::epoll_create1(0);
  int timeout_ = -1;
};

/// Starts this program again beside a Redis of its own, if the rows asked for need one.
void ensure_redis(int argc, char** argv) {
  if (std::getenv("HEDDLE_BENCH_HAS_REDIS") != nullptr ||
      (argc > 1 && !std::string_view(argv[1]).starts_with("hiredis")))
    return;
  ::setenv("HEDDLE_BENCH_HAS_REDIS", "1", 1);
  ::execl(WITH_SERVERS, WITH_SERVERS, "--only", "redis", argv[0], argv[1], nullptr);
  bench::verify(false, "cannot run " WITH_SERVERS);
}

}  // namespace

int main(int argc, char** argv) {
  ensure_redis(argc, argv);
  curl_global_init(CURL_GLOBAL_DEFAULT);
  std::vector<bench::row> rows;
  for (const int width : {1, 64}) {
    const std::string in_flight = "_" + std::to_string(width) + "_in_flight";
    rows.push_back({"hiredis" + in_flight, "ns", [=] { return redis_through_heddle(width); }});
    rows.push_back({"hiredis" + in_flight + "/raw", "ns", [=] { return raw_redis().time(width); }});
    rows.push_back({"libcurl" + in_flight, "ns", [=] { return curl_through_heddle(width); }});
    rows.push_back({"libcurl" + in_flight + "/raw", "ns", [=] { return raw_curl(width).time(); }});
  }
  return bench::run(argc, argv, rows);
}
