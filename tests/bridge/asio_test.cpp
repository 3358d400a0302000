#include "conformance.hpp"
#include "story.hpp"

#include <heddle/dispatchers/asio_coroutines.hpp>
#include <heddle/io/library_driver.hpp>

#include <asio/bind_cancellation_slot.hpp>
#include <asio/bind_executor.hpp>
#include <asio/detached.hpp>
#include <asio/local/connect_pair.hpp>
#include <asio/local/stream_protocol.hpp>
#include <asio/read.hpp>
#include <asio/steady_timer.hpp>
#include <asio/strand.hpp>
#include <asio/use_awaitable.hpp>
#include <asio/write.hpp>

#include <future>
#include <thread>

using heddle::use_task;
using socket_type = asio::local::stream_protocol::socket;

namespace {

/// A context that its user runs on two threads.
struct users_context {
  users_context() = default;
  users_context(const users_context&) = delete;
  users_context& operator=(const users_context&) = delete;
  ~users_context() { work.reset(); }

  asio::io_context context;
  asio::executor_work_guard<asio::io_context::executor_type> work{context.get_executor()};
  std::jthread first{[this] { context.run(); }};
  std::jthread second{[this] { context.run(); }};
};

task<> talk_over(asio::any_io_executor executor) {
  const auto home = std::this_thread::get_id();
  socket_type near(executor);
  socket_type far(executor);
  asio::local::connect_pair(near, far);

  std::string text(5, ' ');
  const std::size_t sent = co_await asio::async_write(near, asio::buffer("hello", 5), use_task);
  co_await asio::async_read(far, asio::buffer(text), use_task);
  CHECK(sent == 5);
  CHECK(text == "hello");
  CHECK(std::this_thread::get_id() == home);

  auto read_all = [&] { return asio::async_read(far, asio::buffer(text), use_task); };
  CHECK_THROWS_AS(co_await heddle::with_timeout(1ms, read_all), heddle::timeout_error);

  // A cancelled transfer tells how far it came, and the socket goes on working.
  co_await asio::async_write(near, asio::buffer("ab", 2), use_task);
  const auto [cut, yielded] =
      co_await heddle::when_any(asio::async_read(far, asio::buffer(text), heddle::use_task_nothrow), heddle::yield());
  CHECK(std::get<std::size_t>(cut.value()) == 2);

  near.close();
  const auto [error, count] = co_await far.async_read_some(asio::buffer(text), heddle::use_task_nothrow);
  CHECK(error == asio::error::eof);
  CHECK_THROWS_AS(co_await asio::async_write(far, asio::buffer(text), use_task), std::system_error);
}

asio::awaitable<int> asio_value_after(std::chrono::milliseconds delay) {
  asio::steady_timer timer(co_await asio::this_coro::executor, delay);
  co_await timer.async_wait(asio::use_awaitable);
  co_return 7;
}

asio::awaitable<int> asio_failure() {
  co_await asio_value_after(0ms);
  throw std::domain_error("no");
}

asio::awaitable<bool> asio_runs_in(const asio::io_context& context) {
  const asio::any_io_executor executor = co_await asio::this_coro::executor;
  co_return &asio::query(executor, asio::execution::context) == &context;
}

}  // namespace

TEST_CASE("Asio's operations are awaited and cancelled on heddle's loop") {
  heddle::run([] { return talk_over(heddle::asio_executor()); });
}

TEST_CASE("Asio's operations are awaited and cancelled on a strand of a context that the user runs") {
  users_context user;
  heddle::run([&] { return talk_over(asio::make_strand(user.context)); });
}

TEST_CASE("cancellation races an Asio operation's end on another thread") {
  users_context user;
  int completed = 0;
  heddle::run([&]() -> task<> {
    asio::steady_timer timer(asio::make_strand(user.context));
    for (int round = 0; round < 2000; ++round) {
      const auto [fired, yielded] = co_await heddle::when_any(timer.async_wait(use_task), heddle::yield());
      completed += fired || yielded ? 1 : 0;
    }
  });
  CHECK(completed == 2000);
}

TEST_CASE("an operation whose context is destroyed throws, and does not hang") {
  auto context = std::make_unique<asio::io_context>();
  auto abandon = [&]() -> task<> {
    co_await heddle::when_all(asio::post(*context, use_task), [&] { context.reset(); });
  };
  CHECK_THROWS_AS(heddle::run(abandon), heddle::dropped_continuation);
}

TEST_CASE("an Asio executor, and a strand, conform as dispatchers") {
  users_context user;
  SUBCASE("executor") {
    conformance::check([&] { return std::make_shared<heddle::asio_dispatcher>(user.context.get_executor()); });
  }
  SUBCASE("strand") {
    conformance::check([&] { return std::make_shared<heddle::asio_dispatcher>(asio::make_strand(user.context)); });
  }
}

TEST_CASE("a task awaits an Asio coroutine, and cancels it") {
  heddle::run([]() -> task<> {
    const int value = co_await heddle::from_asio(asio_value_after(1ms));
    CHECK(value == 7);
    CHECK_THROWS_AS(co_await heddle::with_timeout(1ms, [] { return heddle::from_asio(asio_value_after(1h)); }),
                    heddle::timeout_error);
  });
}

TEST_CASE("an Asio coroutine's exception is thrown in the task") {
  CHECK_THROWS_AS(heddle::run([] { return heddle::from_asio(asio_failure()); }), std::domain_error);
}

TEST_CASE("on an asio_dispatcher, an Asio coroutine runs on that context") {
  users_context user;
  heddle::asio_dispatcher bare(user.context.get_executor());
  heddle::asio_dispatcher strand(asio::make_strand(user.context));
  for (heddle::dispatcher* where : {&bare, &strand}) {
    const auto ask = [&] { return heddle::from_asio(asio_runs_in(user.context)); };
    CHECK(heddle::run([&] { return heddle::with_context(*where, ask); }));
  }
}

TEST_CASE("a strand is a loop, and an executor that may run steps at once is not") {
  users_context user;
  heddle::asio_dispatcher bare(user.context.get_executor());
  heddle::asio_dispatcher strand(asio::make_strand(user.context));
  heddle::asio_dispatcher erased(asio::make_strand(bare.executor()));
  heddle::run([&]() -> task<> {
    const auto find_loop = [] { return &heddle::resolve(heddle::loop); };
    const heddle::dispatcher* const own = heddle::current_dispatcher();
    CHECK(co_await heddle::with_context(bare, find_loop) == own);
    CHECK(co_await heddle::with_context(strand, find_loop) == &strand);
    CHECK(co_await heddle::with_context(erased, find_loop) == &erased);

    heddle::io::library_driver driver([](int, heddle::io::events) {});
    driver.stop();
    CHECK_THROWS_AS(co_await heddle::with_context(bare, [&] { return driver.run(); }), std::logic_error);
  });
}

TEST_CASE("a plain callback of async_launch gets the result, failure or refusal on the scope's dispatcher") {
  heddle::run([]() -> task<> {
    const auto home = std::this_thread::get_id();
    heddle::channel<std::string> heard(heddle::unlimited);
    const auto tell = [&](const std::exception_ptr& error, int value) {
      CHECK(std::this_thread::get_id() == home);
      try {
        if (error) std::rethrow_exception(error);
        CHECK(heard.try_send(std::to_string(value)));
      } catch (const std::system_error& refusal) {
        CHECK(heard.try_send(refusal.code() == asio::error::operation_aborted ? "aborted" : "other"));
      } catch (const std::domain_error&) {
        CHECK(heard.try_send("failed"));
      }
    };
    heddle::owned_scope tasks;
    heddle::async_launch(tasks, [] { return 42; }, tell);
    CHECK(co_await heard.receive() == "42");
    heddle::async_launch(tasks, []() -> int { throw std::domain_error("no"); }, tell);
    CHECK(co_await heard.receive() == "failed");
    co_await tasks.close();
    heddle::async_launch(tasks, [] { return 42; }, tell);
    CHECK(co_await heard.receive() == "aborted");
  });
}

TEST_CASE("a handler of async_launch may destroy its signal before the launch has returned") {
  heddle::runtime runtime;
  heddle::owned_scope tasks(runtime, heddle::cpu);
  for (int round = 0; round < 200; ++round) {
    // From here on the handler is called inside the launch.
    const bool closed = round >= 199;
    if (closed) tasks.cancel();
    auto stop = std::make_unique<asio::cancellation_signal>();
    std::promise<bool> aborted;
    std::future<bool> answer = aborted.get_future();
    auto tell = [&stop, told = std::move(aborted)](const std::exception_ptr& error) mutable {
      stop.reset();
      told.set_value(error != nullptr);
    };
    heddle::async_launch(tasks, [] {}, asio::bind_cancellation_slot(stop->slot(), std::move(tell)));
    CHECK(answer.get() == closed);
  }
  runtime.shutdown();
}

TEST_CASE("an Asio program awaits tasks, and its context runs until their scope is closed") {
  asio::io_context context;
  heddle::asio_dispatcher on_asio(asio::make_strand(context));
  heddle::runtime runtime;
  heddle::owned_scope tasks(runtime, on_asio);

  std::string story_so_far;
  auto program = [&]() -> asio::awaitable<void> {
    auto compute = [] { return heddle::with_context(heddle::cpu, [] { return 6 * 7; }); };
    const int answer = co_await heddle::async_launch(tasks, compute, asio::use_awaitable);
    story_so_far += std::to_string(answer);
    tasks.cancel();
  };
  asio::co_spawn(context, program(), asio::detached);

  asio::cancellation_signal stop;
  auto tell = [&](const std::exception_ptr& error) { story_so_far += error ? "aborted " : "ended "; };
  heddle::async_launch(
      tasks, [] { return sleep_for(1h); },
      asio::bind_cancellation_slot(stop.slot(), asio::bind_executor(context, tell)));
  stop.emit(asio::cancellation_type::terminal);

  context.run();
  CHECK(story_so_far == "aborted 42");
}
