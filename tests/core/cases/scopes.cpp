#include "scopes.hpp"

#include <heddle/heddle.hpp>

#include <algorithm>
#include <stdexcept>

namespace cases {

namespace {

struct planned_failure : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Rethrows what is no part of the program, such as a mistake in it.
std::string tag_of(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const planned_failure& failure) {
    return failure.what();
  } catch (const heddle::timeout_error&) {
    return "timeout";
  }
}

constexpr const char* supervised = "supervised";

}  // namespace

long long scopes_run::elapsed() const { return (heddle::now() - start_) / std::chrono::milliseconds(1); }

void scopes_run::record(std::string event) { events_.emplace_back(elapsed(), std::move(event)); }

// The handler also gets the failures that come second in an ordinary scope, which are not events.
void scopes_run::on_error(const heddle::unhandled_failure& failure) {
  if (failure.task == supervised) record("reported:" + tag_of(failure.error));
}

heddle::job scopes_run::launch(const sequence& child, nearest_scope nearest) {
  auto body = [this, &child, nearest] { return execute(child, nearest); };
  if (!nearest.supervises) return nearest.scope.launch(body);
  return nearest.scope.launch(heddle::named(supervised),
                              [body] { return heddle::with_context(heddle::named("inside"), body); });
}

heddle::task<> scopes_run::open_scope(const sequence& body, bool supervises) {
  auto run_body = [this, &body, supervises](heddle::scope& scope) { return execute(body, {scope, supervises}); };
  return supervises ? heddle::with_supervisor(run_body) : heddle::with_scope(run_body);
}

heddle::task<> scopes_run::execute(const sequence& program, nearest_scope nearest) {
  for (const statement& one : program) {
    auto block = [&](std::size_t index) { return [&, index] { return execute(one.blocks.at(index), nearest); }; };
    auto span = [&] { return std::chrono::milliseconds(one.number()); };

    if (one.word == "log") {
      record(one.argument);
    } else if (one.word == "sleep") {
      co_await heddle::sleep_for(span());
    } else if (one.word == "yield") {
      co_await heddle::yield();
    } else if (one.word == "fail") {
      throw planned_failure(one.argument);
    } else if (one.word == "launch") {
      launch(one.blocks.at(0), nearest);
    } else if (one.word == "scope" || one.word == "supervisor") {
      co_await open_scope(one.blocks.at(0), one.word == "supervisor");
    } else if (one.word == "timeout") {
      co_await heddle::with_timeout(span(), block(0));
    } else if (one.word == "stop") {
      const heddle::job child = launch(one.blocks.at(0), nearest);
      co_await heddle::sleep_for(span());
      child.cancel();
      co_await child.join();
    } else if (one.word == "catch") {
      try {
        co_await block(0)();
      } catch (...) {
        record("caught:" + tag_of(std::current_exception()));
      }
    } else if (one.word == "guard") {
      auto on_exit = [&](const statement* guarded) { record(guarded->argument); };
      const std::unique_ptr<const statement, decltype(on_exit)> guard(&one, on_exit);
      co_await block(0)();
    } else if (one.word == "finally") {
      co_await heddle::finally(block(0), block(1));
    } else if (one.word == "shield") {
      co_await heddle::non_cancellable(block(0));
    } else {
      throw std::invalid_argument("unknown statement " + one.word);
    }
  }
}

heddle::task<std::string> scopes_run::run(const sequence& program) {
  start_ = heddle::now();
  std::string last = "ok";
  try {
    co_await open_scope(program, false);
  } catch (...) {
    last = "failed:" + tag_of(std::current_exception());
  }
  std::sort(events_.begin(), events_.end());
  record(last);

  std::string result;
  for (const auto& [time, event] : events_) result += (result.empty() ? "" : " ") + std::to_string(time) + "=" + event;
  co_return result;
}

}  // namespace cases
