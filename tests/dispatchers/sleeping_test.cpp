#include "../../dispatchers/idle/lazy_poller.hpp"

#include <heddle/dispatchers/event_loop.hpp>
#include <heddle/dispatchers/poller.hpp>

#include <doctest/doctest.h>
#include <asio/post.hpp>

#include <stdexcept>

using namespace heddle;
using namespace std::chrono_literals;

TEST_CASE("a wake-up is not lost if the poller is opened before the sleep that it was meant for") {
  detail::lazy_poller io(true);
  io.wake();
  io.open();
  const time_point deadline = time_point::clock::now() + 30s;
  io.wait_until(deadline);
  CHECK(time_point::clock::now() < deadline);
}

TEST_CASE("a loop can be run again, and destroyed, after an Asio handler has thrown in its sleep") {
  event_loop host;
  asio::post(host.io_poller()->context(), [] { throw std::runtime_error("handler"); });
  CHECK_THROWS_WITH(host.run(), "handler");
  host.stop();
  CHECK_NOTHROW(host.run());
}
