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

reply copy_of(const redisReply& from) {
  reply copy;
  if (from.type == REDIS_REPLY_INTEGER) {
    copy.integer = from.integer;
  } else if (from.type == REDIS_REPLY_ARRAY) {
    for (const redisReply* element : std::span(from.element, from.elements)) copy.elements.push_back(copy_of(*element));
  } else if (from.type != REDIS_REPLY_NIL) {
    copy.text.emplace(from.str, from.len);
  }
  return copy;
}

bool has_one_reply(std::string_view command) {
  for (const std::string_view name :
       {"subscribe", "psubscribe", "ssubscribe", "unsubscribe", "punsubscribe", "monitor"}) {
    if (command.size() == name.size() && strncasecmp(command.data(), name.data(), name.size()) == 0) return false;
  }
  return true;
}

}  // namespace

/// A hiredis context and the driver that serves it. hiredis is not thread-safe, so only one loop touches this.
class connection {
 public:
  explicit connection(const heddle::io::endpoint& server)
      : name_("Redis at " + server.to_string()), context_(redisAsyncConnect(server.address().c_str(), server.port())) {
    if (context_ == nullptr) throw std::bad_alloc();
    if (context_->err != 0) {
      const connection_error failure(name_ + ": " + context_->errstr);
      redisAsyncFree(context_);
      throw failure;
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
  ~connection() {
    if (is_open()) redisAsyncFree(context_);
  }

  [[nodiscard]] bool is_open() const noexcept { return context_ != nullptr; }

  /// Serves the connection until it is lost.
  static heddle::task<> run(std::shared_ptr<connection> self) { co_await self->driver_.run(); }

  void send(std::span<const std::string_view> words, heddle::continuation<reply> caller) {
    if (callers_.size() == max_unanswered) throw connection_error(name_ + ": too many commands are unanswered");
    callers_.push_back(std::move(caller));
    try {
      queue(words, on_reply);
    } catch (...) {
      callers_.pop_back();
      throw;
    }
  }

  void subscribe(std::string_view channel, heddle::flow_feed<std::string> feed) {
    feed_ = std::move(feed);
    queue(std::array<std::string_view, 2>{"SUBSCRIBE", channel}, on_message);
  }

 private:
  static connection& from(void* self) noexcept { return *static_cast<connection*>(self); }
  [[nodiscard]] int fd() const noexcept { return context_->c.fd; }

  void queue(std::span<const std::string_view> words, redisCallbackFn* callback) {
    starts_.clear();
    sizes_.clear();
    for (const std::string_view word : words) {
      starts_.push_back(word.empty() ? "" : word.data());
      sizes_.push_back(word.size());
    }
    if (redisAsyncCommandArgv(context_, callback, this, static_cast<int>(words.size()), starts_.data(),
                              sizes_.data()) != REDIS_OK) {
      throw connection_error(name_ + ": the connection takes no more commands");
    }
  }

  // hiredis frees a reply when its callback returns. It passes null as the connection ends, which `on_end` deals with.
  static void on_reply(redisAsyncContext* /*context*/, void* answer, void* self) noexcept {
    if (answer == nullptr) return;
    const auto& raw = *static_cast<const redisReply*>(answer);
    const heddle::continuation<reply> caller = std::move(from(self).callers_.front());
    from(self).callers_.pop_front();
    try {
      if (raw.type == REDIS_REPLY_ERROR) throw command_error(std::string(raw.str, raw.len));
      caller.resume(copy_of(raw));
    } catch (...) {
      caller.fail(std::current_exception());
    }
  }

  static void on_message(redisAsyncContext* /*context*/, void* answer, void* self) noexcept try {
    if (answer == nullptr) return;
    reply pushed = copy_of(*static_cast<const redisReply*>(answer));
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
    for (const auto& caller : callers_) caller.fail(failure);
    feed_.fail(failure);
  }

  std::string name_;
  std::deque<heddle::continuation<reply>> callers_;  // Replies come in the order of the commands.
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

std::shared_ptr<connection> client::connect_if_needed() {
  if (auto existing = current_.lock(); existing && existing->is_open()) return existing;
  auto made = std::make_shared<connection>(server_);
  jobs_.launch(connection::run, made);
  current_ = made;
  return made;
}

heddle::task<reply> client::send(std::span<const std::string_view> words) {
  if (words.empty() || !has_one_reply(words.front())) {
    throw std::invalid_argument("command takes a command that has one reply: for messages, use subscribe");
  }
  return heddle::with_context(home_, [this, words] {
    // hiredis copies the words, so a caller that is cancelled need not wait for the reply.
    return heddle::from_callback<reply>(heddle::abandon_on_cancel, [this, words](heddle::continuation<reply> caller) {
      connect_if_needed()->send(words, std::move(caller));
    });
  });
}

heddle::flow<std::string> client::subscribe(std::string channel) {
  return heddle::callback_flow<std::string>([this, channel = std::move(channel)](heddle::flow_feed<std::string> feed) {
    const heddle::job listener = jobs_.launch([this, channel, feed]() -> heddle::task<> {
      try {
        const auto link = std::make_shared<connection>(server_);
        link->subscribe(channel, feed);
        co_await connection::run(link);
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
