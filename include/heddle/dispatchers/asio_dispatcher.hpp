#pragma once

#include <heddle/context.hpp>
#include <heddle/dispatcher.hpp>

#include <asio/any_io_executor.hpp>
#include <asio/io_context.hpp>

#include <cstddef>
#include <mutex>
#include <optional>
#include <string>

namespace heddle {

/// Any Asio executor or strand as a dispatcher, on a context that you run.
///
/// Only a strand counts as a loop, which `heddle::loop` leads back to, since any other executor may run several steps
/// at once. On those, what needs a loop goes to one of heddle's. So give it `asio::make_strand(context)` to keep all
/// work on your context, even if one thread runs that.
///
/// While work is on it, or an `owned_scope` that names it is open, the context's `run` does not return for lack of
/// work. If the context was stopped, `restart` and `run` it to let cancelled jobs end.
class asio_dispatcher final : public dispatcher {
 public:
  explicit asio_dispatcher(asio::any_io_executor executor, std::string name = "asio");

  [[nodiscard]] const asio::any_io_executor& executor() const noexcept { return executor_; }

  void post(runnable& step) noexcept override;
  void admit() override;
  void release() noexcept override;

 private:
  asio::any_io_executor executor_;
  std::mutex mutex_;
  std::size_t admitted_ = 0;
  std::optional<asio::any_io_executor> work_;
};

/// An Asio executor whose handlers run on the thread of one of heddle's event loops, by default the current task's.
/// Make Asio's sockets and timers with it, and destroy them before the runtime.
/// Throws `std::logic_error` if `where` is no event loop.
[[nodiscard]] asio::io_context::executor_type asio_executor(const context& where = loop);

namespace detail {

/// An executor of the current task's `asio_dispatcher`, or else of its loop, that runs one handler at a time.
[[nodiscard]] asio::any_io_executor nearest_asio_executor();

}  // namespace detail

}  // namespace heddle
