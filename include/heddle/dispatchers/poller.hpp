#pragma once

#include <heddle/dispatcher.hpp>

#include <asio/io_context.hpp>

namespace heddle {

/// The Asio context that a dispatcher polls between its steps. `dispatcher::io_poller` gives it.
/// A handler runs outside any task, so it should only settle a `suspension`.
class poller {
 public:
  /// `on_one_thread` says that handlers and the dispatcher's steps all run on one thread, so they need no lock.
  poller(asio::io_context& polled, bool on_one_thread) noexcept : context_(&polled), single_thread_(on_one_thread) {}

  [[nodiscard]] asio::io_context& context() const noexcept { return *context_; }
  [[nodiscard]] bool single_thread() const noexcept { return single_thread_; }

 private:
  asio::io_context* context_;
  bool single_thread_;
};

}  // namespace heddle
