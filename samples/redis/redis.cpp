#include "redis.hpp"

#include <heddle/bridge/callback_flow.hpp>
#include <heddle/io/library_driver.hpp>
#include <heddle/with_context.hpp>

#include <hiredis/async.h>
#include <strings.h>

#include <csignal>
#include <deque>

namespace redis {

namespace {

/// Callers that time out leave their commands behind, and those must not pile up without end.
constexpr std::size_t max_unanswered = 100'000;

void copy_reply(const redisReply& from, reply& to) {
  if (from.type == REDIS_REPLY_INTEGER) {
    to.integer = from.integer;
  } else if (from.type == REDIS_REPLY_ARRAY) {
    for (const redisReply* each : std::span(from.element, from.elements)) copy_reply(*each, to.elements.emplace_back());
  } else if (from.type != REDIS_REPLY_NIL) {
    to.text.emplace(from.str, from.len);
  }
}

bool has_one_reply(std::string_view command) {
  const auto ends_with = [&](std::string_view end) {
    return command.size() >= end.size() &&
           strncasecmp(&command[command.size() - end.size()], end.data(), end.size()) == 0;
  };
  return !ends_with("subscribe") && !ends_with("monitor");
}

}  // namespace

/// A hiredis context and the driver that serves it. hiredis is not thread-safe, so only one loop touches this.
class connection {
 public:
  explicit connection(const heddle::io::endpoint& server)
      : name_("Redis at " + server.to_string()), context_(redisAsyncConnect(server.address().c_str(), server.port())) {
    if (context_ == nullptr) throw std::bad_alloc();
    if (context_->err != 0) {
      const std::string why = name_ + ": " + context_->errstr;
      redisAsyncFree(context_);
      throw connection_error(why);
    }
    redisEnableKeepAlive(&context_->c);
    context_->ev.data = this;
    context_->ev.addRead = [](void* self) { from(self).driver_.watch_read(from(self).fd(), true); };
    context_->ev.delRead = [](void* self) { from(self).driver_.watch_read(from(self).fd(), false); };
    context_->ev.addWrite = [](void* self) { from(self).driver_.watch_write(from(self).fd(), true); };
    context_->ev.delWrite = [](void* self) { from(self).driver_.watch_write(from(self).fd(), false); };
    context_->ev.cleanup = [](void* self) { from(self).on_end(); };
  }
  connection(const connection&) = delete;
  connection& operator=(const connection&) = delete;
  ~connection() { close(); }

  void close() noexcept {
    if (is_open()) redisAsyncFree(context_);
  }

  [[nodiscard]] bool is_open() const noexcept { return context_ != nullptr; }

  /// Serves the connection until it is lost.
  heddle::task<> run() { return driver_.run(); }

  /// One command's wait for its reply. `from_callback` would do, but pays for threads that there are none of here.
  class exchange final : public heddle::suspension {
   public:
    exchange(connection& link, std::span<const std::string_view> words) noexcept : link_(link), words_(words) {}

    void start() {
      if (link_.callers_.size() == max_unanswered)
        throw connection_error(link_.name_ + ": too many commands are unanswered");
      place_ = &link_.callers_.emplace_back(this);
      if (link_.queue(words_, on_reply)) return;
      link_.callers_.pop_back();
      throw connection_error(link_.name_ + ": the connection takes no more commands");
    }

    // hiredis has copied the words, so a caller that is cancelled need not wait for the reply.
    bool cancel() noexcept override {
      *place_ = nullptr;
      return true;
    }

    reply&& result() {
      if (failure) std::rethrow_exception(failure);
      return std::move(answer);
    }

    [[nodiscard]] const char* what() const noexcept override { return "a reply from Redis"; }

    reply answer;
    std::exception_ptr failure;

   private:
    connection& link_;
    std::span<const std::string_view> words_;
    exchange** place_ = nullptr;
  };

  void subscribe(std::string_view channel, heddle::flow_feed<std::string> feed) {
    feed_ = std::move(feed);
    if (!queue(std::array<std::string_view, 2>{"SUBSCRIBE", channel}, on_message)) throw std::bad_alloc();
  }

 private:
  static connection& from(void* self) noexcept { return *static_cast<connection*>(self); }
  [[nodiscard]] int fd() const noexcept { return context_->c.fd; }

  bool queue(std::span<const std::string_view> words, redisCallbackFn* callback) noexcept try {
    starts_.clear();
    sizes_.clear();
    for (const std::string_view word : words) {
      starts_.push_back(word.empty() ? "" : word.data());
      sizes_.push_back(word.size());
    }
    const int count = static_cast<int>(words.size());
    return redisAsyncCommandArgv(context_, callback, this, count, starts_.data(), sizes_.data()) == REDIS_OK;
  } catch (const std::bad_alloc&) {
    return false;
  }

  // hiredis frees a reply when its callback returns. It passes null as the connection ends, which `on_end` deals with.
  static void on_reply(redisAsyncContext* /*context*/, void* answer, void* self) noexcept {
    if (answer == nullptr) return;
    const auto& raw = *static_cast<const redisReply*>(answer);
    exchange* const caller = from(self).callers_.front();
    from(self).callers_.pop_front();
    if (caller == nullptr) return;
    try {
      if (raw.type == REDIS_REPLY_ERROR) throw command_error(std::string(raw.str, raw.len));
      copy_reply(raw, caller->answer);
    } catch (...) {
      caller->failure = std::current_exception();
    }
    caller->complete();
  }

  static void on_message(redisAsyncContext* /*context*/, void* answer, void* self) noexcept try {
    if (answer == nullptr) return;
    reply pushed;
    copy_reply(*static_cast<const redisReply*>(answer), pushed);
    if (pushed.elements.at(0).text == "message") from(self).feed_.push(std::move(pushed.elements.at(2).text.value()));
  } catch (...) {
    from(self).feed_.fail(std::current_exception());
  }

  // hiredis is about to close the socket and free the context, which after an error it does unasked.
  void on_end() noexcept {
    const char* why = context_->c.err != 0 ? context_->c.errstr : "the client was closed";
    const auto failure = std::make_exception_ptr(connection_error(name_ + ": " + why));
    driver_.forget(fd());
    driver_.stop();
    context_ = nullptr;
    for (exchange* caller : callers_) {
      if (caller == nullptr) continue;
      caller->failure = failure;
      caller->complete();
    }
    feed_.fail(failure);
  }

  std::string name_;
  std::deque<exchange*> callers_;  // In the order that replies come, with null for those that have left.
  heddle::flow_feed<std::string> feed_;
  std::vector<const char*> starts_;
  std::vector<std::size_t> sizes_;
  heddle::io::library_driver driver_{[this](int /*fd*/, heddle::io::events found) {
    found.read ? redisAsyncHandleRead(context_) : redisAsyncHandleWrite(context_);
  }};
  redisAsyncContext* context_;
};

client::client(heddle::io::endpoint server)
    : server_(server), home_(heddle::resolve(heddle::loop)), jobs_(home_ + heddle::named("redis")) {
  // hiredis writes without MSG_NOSIGNAL, so a server that has gone could otherwise kill the process.
  std::signal(SIGPIPE, SIG_IGN);
}

connection& client::connect_if_needed() {
  if (!current_ || !current_->is_open()) {
    auto made = std::make_shared<connection>(server_);
    // However the job ends, even before it has started, it closes the connection on the loop.
    auto close_it = [made](connection* link) { link->close(); };
    jobs_.launch(
        [link = std::unique_ptr<connection, decltype(close_it)>(made.get(), close_it)] { return link->run(); });
    current_ = std::move(made);
  }
  return *current_;
}

heddle::task<reply> client::send(std::span<const std::string_view> words) {
  if (heddle::current_dispatcher() != &home_)
    co_return co_await heddle::with_context(home_, [&] { return send(words); });
  if (words.empty() || !has_one_reply(words.front())) {
    throw std::invalid_argument("command takes a command that has one reply: for messages, use subscribe");
  }
  co_return co_await connection::exchange(connect_if_needed(), words);
}

heddle::flow<std::string> client::subscribe(std::string channel) {
  return heddle::callback_flow<std::string>([this, channel = std::move(channel)](heddle::flow_feed<std::string> feed) {
    const heddle::job listener = jobs_.launch([this, channel, feed]() -> heddle::task<> {
      try {
        connection link(server_);
        link.subscribe(channel, feed);
        co_await link.run();
      } catch (...) {
        feed.fail(std::current_exception());
      }
    });
    return [listener] {
      listener.cancel();
      return listener.join();
    };
  });
}

}  // namespace redis
