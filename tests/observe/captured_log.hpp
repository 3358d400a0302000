#pragma once

#include <spdlog/sinks/base_sink.h>
#include <spdlog/spdlog.h>

#include <condition_variable>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

/// Keeps the messages that reach it, without time or level.
class memory_sink final : public spdlog::sinks::base_sink<std::mutex> {
 public:
  /// The messages, once there are `count` of them or a minute has passed.
  std::vector<std::string> lines(std::size_t count = 0) {
    std::unique_lock held(mutex_);
    grown_.wait_for(held, std::chrono::minutes(1), [&] { return lines_.size() >= count; });
    return lines_;
  }

 private:
  void sink_it_(const spdlog::details::log_msg& message) override {
    lines_.emplace_back(message.payload.data(), message.payload.size());
    grown_.notify_all();
  }
  void flush_() override {}

  std::condition_variable grown_;
  std::vector<std::string> lines_;
};

/// Stands in for the default logger while it lives.
class captured_log {
 public:
  captured_log() { spdlog::set_default_logger(std::make_shared<spdlog::logger>("captured", sink)); }
  captured_log(const captured_log&) = delete;
  captured_log& operator=(const captured_log&) = delete;
  ~captured_log() { spdlog::set_default_logger(before_); }

  const std::shared_ptr<memory_sink> sink = std::make_shared<memory_sink>();

 private:
  std::shared_ptr<spdlog::logger> before_ = spdlog::default_logger();
};
