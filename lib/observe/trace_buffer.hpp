#pragma once

#include <heddle/clock.hpp>
#include <heddle/step_observer.hpp>

#include <array>
#include <atomic>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace heddle::observe::detail {

/// The start of a text, kept without allocating.
class short_text {
 public:
  void set(std::string_view text) noexcept {
    size_ = static_cast<std::uint8_t>(text.copy(bytes_.data(), bytes_.size()));
  }
  [[nodiscard]] std::string get() const { return {bytes_.data(), size_}; }

 private:
  std::uint8_t size_;
  std::array<char, 47> bytes_;
};

struct trace_event {
  enum kind : std::uint8_t { ready, began, ended };

  time_point time;
  std::uintptr_t job;
  std::source_location origin;  ///< Where a step has ended.
  kind what;
  std::uint16_t details;  ///< Where a step begins: a position in the chunk's `beginnings`.
};

struct step_beginning {
  step_info step;
  std::uint64_t request;
  short_text name;
  short_text request_id;
};

/// A run of one thread's events. It only grows, so any thread may read the first `size` without a lock.
struct trace_chunk {
  // User-provided, so that making one does not zero it.
  trace_chunk() noexcept {}  // NOLINT(modernize-use-equals-default)

  std::size_t thread = 0;  ///< Unique in the process.
  std::string thread_name;
  std::atomic<bool> dropped{false};  ///< It is no longer in the trace, so its thread needs another.
  std::atomic<std::size_t> size{0};
  std::uint16_t beginnings_used = 0;
  std::array<trace_event, 512> events;
  std::array<step_beginning, 256> beginnings;
};

/// The trace as it is now.
struct raw_trace {
  std::vector<std::shared_ptr<const trace_chunk>> chunks;  ///< Oldest first.
  time_point started;
  time_point stopped = never;
  bool wrapped = false;
};

raw_trace share_trace();

}  // namespace heddle::observe::detail
