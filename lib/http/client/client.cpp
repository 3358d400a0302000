#include <heddle/http/client.hpp>

#include <heddle/cancellation.hpp>
#include <heddle/with_context.hpp>

#include "transfer.hpp"

#include <mutex>
#include <vector>

namespace heddle::http {

/// What the copies of a client and their requests share: the options, and an engine for each loop.
class client::shared {
 public:
  explicit shared(client_options given) : options(std::move(given)) {}
  shared(const shared&) = delete;
  shared& operator=(const shared&) = delete;
  // An engine is its job's to destroy, on its own loop, so nothing has to be waited for here.
  ~shared() {
    for (const entry& each : engines_) each.driving.cancel();
  }

  /// The engine of the current task's dispatcher.
  std::shared_ptr<detail::engine> engine_here() {
    const dispatcher* const here = current_dispatcher();
    const environment* const runtime = environment::current();
    const std::lock_guard held(mutex_);
    for (const entry& each : engines_) {
      if (each.where != here || each.runtime != runtime) continue;
      if (auto found = each.engine.lock(); found && !found->is_shut()) return found;
    }
    std::erase_if(engines_, [](const entry& each) { return each.driving.done(); });
    entry& added = engines_.emplace_back(entry{here, runtime, {}, {}});
    auto started = detail::engine::start(options, added.driving);
    added.engine = started;
    return started;
  }

  const client_options options;

 private:
  struct entry {
    const dispatcher* where;
    const environment* runtime;
    std::weak_ptr<detail::engine> engine;
    job driving;
  };

  std::mutex mutex_;
  std::vector<entry> engines_;
};

client::client(client_options options) : shared_(std::make_shared<shared>(std::move(options))) {}

task<response> client::send(client_request request) const { return perform(shared_, std::move(request), {}); }

task<response> client::get(std::string url, http::headers fields) const {
  return send({.url = std::move(url), .headers = std::move(fields)});
}

task<response> client::post(std::string url, std::string_view content_type, std::string body) const {
  return send(
      {.method = "POST", .url = std::move(url), .headers = {{"Content-Type", content_type}}, .body = std::move(body)});
}

task<response> client::perform(std::shared_ptr<shared> self, client_request request, consumer consume) {
  using detail::transfer;
  dispatcher& caller = *current_dispatcher();

  auto receive = [&](transfer& running) -> task<response> {
    if (!consume) co_return co_await running.whole_response();
    co_await running.wait_for_head();
    co_await with_context(caller, [&] { return consume(running); });
    co_return response{};
  };

  co_return co_await with_context(loop, [&]() -> task<response> {
    co_await cancellation_point();
    transfer running(self->engine_here(), request, self->options,
                     consume ? transfer::body_mode::streamed : transfer::body_mode::whole);
    if (!request.producer) co_return co_await receive(running);
    co_return co_await with_scope([&](scope& helpers) {
      running.start_upload(helpers, caller);
      return receive(running);
    });
  });
}

}  // namespace heddle::http
