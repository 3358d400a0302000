#pragma once

#include <heddle/dispatcher.hpp>

#include <asio/io_context.hpp>

namespace heddle {

/// The Asio context that a dispatcher polls between its steps. `dispatcher::io_poller` gives it.
/// A handler runs outside any task, so it should only settle a `suspension`. What it throws is logged.
class poller {
 public:
  explicit poller(asio::io_context& polled) noexcept : context_(&polled) {}

  [[nodiscard]] asio::io_context& context() const noexcept { return *context_; }

 private:
  asio::io_context* context_;
};

}  // namespace heddle
