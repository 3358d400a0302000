#include <heddle/bridge/request_scope.hpp>

#include "trace_text.hpp"

namespace heddle {
namespace {

constexpr std::size_t max_id_size = 200;
// The most that a std::string holds without allocating.
constexpr int generated_id_size = 15;

}  // namespace

constinit const context_key<request_info> request_key{
    "request_id", [](std::string& out, const void* value) { out += static_cast<const request_info*>(value)->id; }};

request_info request_info::from_headers(std::string_view id, std::string_view traceparent,
                                        std::string_view tracestate) {
  const auto caller = traceparent.empty() ? std::nullopt : trace_context::parse(traceparent, tracestate);
  const bool fit = !id.empty() && id.size() <= max_id_size && detail::is_printable(id);
  request_info info{fit ? std::string(id) : std::string(generated_id_size, '0'),
                    caller ? caller->child() : trace_context::start()};
  if (!fit) detail::put_hex(info.id.data(), info.trace.span_id, generated_id_size);
  return info;
}

}  // namespace heddle
