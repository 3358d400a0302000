#pragma once

#include <heddle/dispatchers/foreign_loop.hpp>

#include <uv.h>

#include <memory>
#include <stdexcept>

/// Runs tasks on a libuv loop, between its other callbacks. Make and destroy it on that loop's thread.
///
/// It keeps `uv_run` from returning until `uv_stop` is called or it is destroyed. Like any handle it takes one more
/// turn of the loop to close, which must come before `uv_loop_close`.
class uv_dispatcher final : public heddle::foreign_loop {
 public:
  explicit uv_dispatcher(uv_loop_t& host) : foreign_loop("libuv") {
    const int error = uv_async_init(&host, signal_.get(),
                                    [](uv_async_t* woken) { static_cast<uv_dispatcher*>(woken->data)->run_pending(); });
    if (error != 0) throw std::runtime_error(uv_strerror(error));
    signal_->data = this;
  }

  ~uv_dispatcher() override {
    detach();
    uv_close(reinterpret_cast<uv_handle_t*>(signal_.release()),
             [](uv_handle_t* closed) { delete reinterpret_cast<uv_async_t*>(closed); });
  }

 private:
  // The one call of libuv's that any thread may make.
  void wake() noexcept override { uv_async_send(signal_.get()); }

  std::unique_ptr<uv_async_t> signal_ = std::make_unique<uv_async_t>();
};
