#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace heddle {

/// A place in a distributed trace, as W3C Trace Context has it.
struct trace_context {
  /// The id of the whole trace, high half first. Not all zero.
  std::array<std::uint64_t, 2> trace_id{};
  /// The id of this piece of work. Not zero.
  std::uint64_t span_id = 0;
  /// The id of the work that caused this one, or zero at the start of a trace.
  std::uint64_t parent_span_id = 0;
  /// Bit 0 says that the caller may be recording the trace.
  std::uint8_t flags = 0;
  /// The `tracestate` header, which is passed on as it came. Usually empty.
  std::string state{};

  /// The start of a new trace, with random ids. They are unique, but not secret.
  [[nodiscard]] static trace_context start();

  /// Reads the `traceparent` and `tracestate` headers; `span_id` is then the caller's. Gives nullopt if `traceparent`
  /// is malformed. A `tracestate` that is over 512 characters or not printable ASCII is dropped.
  [[nodiscard]] static std::optional<trace_context> parse(std::string_view traceparent,
                                                          std::string_view tracestate = {});

  /// A new span in the same trace, caused by this one.
  [[nodiscard]] trace_context child() const;

  /// The `traceparent` header for a call that this span makes.
  [[nodiscard]] std::string traceparent() const;
  /// `trace_id` as 32 hexadecimal digits.
  [[nodiscard]] std::string trace_id_text() const;
  /// `span_id` as 16 hexadecimal digits.
  [[nodiscard]] std::string span_id_text() const;
  /// Whether the caller may be recording the trace.
  [[nodiscard]] bool sampled() const noexcept { return (flags & 1U) != 0; }

  /// Compares every field.
  bool operator==(const trace_context&) const = default;
};

}  // namespace heddle
