// What the compile-time row compiles, with only the headers that it needs.

#include <utility>

#include <asio/awaitable.hpp>
#include <asio/co_spawn.hpp>
#include <asio/io_context.hpp>
#include <asio/steady_timer.hpp>
#include <asio/use_awaitable.hpp>

asio::awaitable<int> answer() {
  asio::steady_timer timer(co_await asio::this_coro::executor, std::chrono::milliseconds(1));
  co_await timer.async_wait(asio::use_awaitable);
  co_return 42;
}

int main() {
  asio::io_context context;
  int result = 0;
  asio::co_spawn(context, answer(), [&](const std::exception_ptr& /*failure*/, int value) { result = value; });
  context.run();
  return result == 42 ? 0 : 1;
}
