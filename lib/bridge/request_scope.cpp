#include <heddle/bridge/request_scope.hpp>

#include "trace_text.hpp"

namespace heddle {
namespace {

constexpr std::size_t max_id_size = 200;
// The most that a std::string holds without allocating.
constexpr std::size_t generated_id_size = 15;

}  // namespace

constinit const context_key<request_info> request_key{
    "request_id", [](std::string& out, const void* value) { out += static_cast<const request_info*>(value)->id; },
    [](const void* value) noexcept { return static_cast<const request_info*>(value)->name; }};

request_info request_info::from_headers(std::string_view id, std::string_view traceparent,
                                        std::string_view tracestate) {
  const auto place_in_trace = [&] {
    const auto caller = trace_context::parse(traceparent, tracestate);
    return caller ? caller->child() : trace_context::start();
  };
  request_info info{std::string(generated_id_size, '0'),
                    traceparent.empty() ? trace_context::start() : place_in_trace()};
  if (!id.empty() && id.size() <= max_id_size && detail::is_printable(id)) {
    info.id = id;
  } else {
    std::memcpy(info.id.data(), detail::hex_digits(info.trace.span_id).data(), generated_id_size);
  }
  return info;
}

}  // namespace heddle
