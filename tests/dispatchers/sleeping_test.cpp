#include "../../dispatchers/idle/lazy_poller.hpp"

#include <heddle/dispatchers/poller.hpp>
#include <heddle/heddle.hpp>

#include <doctest/doctest.h>
#include <asio/post.hpp>

#include <stdexcept>

using namespace heddle;
using namespace std::chrono_literals;

TEST_CASE("a wake-up is not lost if the poller is opened before the sleep that it was meant for") {
  detail::lazy_poller io;
  io.wake();
  io.open();
  const time_point deadline = time_point::clock::now() + 30s;
  io.wait_until(deadline);
  CHECK(time_point::clock::now() < deadline);
}

TEST_CASE("a dispatcher goes on after an Asio handler has thrown") {
  runtime host;
  for (const context& where : {context(loop), context(cpu), context(host.loop_at(0))}) {
    const auto throw_then_answer = [] {
      return from_callback<int>([](continuation<int> answer) {
        asio::io_context& polled = current_dispatcher()->io_poller()->context();
        asio::post(polled, [] { throw std::runtime_error("thrown on purpose"); });
        asio::post(polled, [answer = std::move(answer)]() mutable { answer.resume(7); });
      });
    };
    CHECK(host.run([&] { return with_context(where, throw_then_answer); }) == 7);
  }
}

TEST_CASE("run lasts until its task has ended, even if the task stops the loop") {
  const int result = run([]() -> task<int> {
    event_loop::current()->stop();
    for (int turn = 0; turn < 3; ++turn) co_await reach_phase(loop_phase::check);
    co_return 7;
  });
  CHECK(result == 7);
}
