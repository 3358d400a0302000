#include <heddle/bridge/trace_context.hpp>

#include <bit>
#include <charconv>
#include <format>
#include <random>

#include "trace_text.hpp"

namespace heddle {
namespace {

constexpr std::size_t traceparent_size = 55;
constexpr std::size_t max_state_size = 512;

// xoroshiro128++. Every request draws three ids, and the standard's engines are either slow or have too few states.
class id_source {
 public:
  static id_source& of_this_thread() {
    thread_local id_source source;
    while ((source.low_ | source.high_) == 0) [[unlikely]] {
      source = seeded();
    }
    return source;
  }

  std::uint64_t next() {
    const std::uint64_t drawn = std::rotl(low_ + high_, 17) + low_;
    high_ ^= low_;
    low_ = std::rotl(low_, 49) ^ high_ ^ (high_ << 21U);
    high_ = std::rotl(high_, 28);
    return drawn == 0 ? 1 : drawn;
  }

 private:
  [[gnu::noinline]] static id_source seeded() {
    std::random_device entropy;
    id_source made;
    for (std::uint64_t* half : {&made.low_, &made.high_}) *half = std::uint64_t{entropy()} << 32U | entropy();
    return made;
  }

  std::uint64_t low_ = 0;
  std::uint64_t high_ = 0;
};

// The format allows lower case only.
template <class Number>
bool parse_hex(std::string_view digits, Number& number) {
  if (digits.find_first_not_of("0123456789abcdef") != std::string_view::npos) return false;
  return std::from_chars(digits.data(), digits.data() + digits.size(), number, 16).ec == std::errc();
}

}  // namespace

trace_context trace_context::start() {
  id_source& ids = id_source::of_this_thread();
  return {.trace_id = {ids.next(), ids.next()}, .span_id = ids.next()};
}

std::optional<trace_context> trace_context::parse(std::string_view traceparent, std::string_view tracestate) {
  const std::string_view text = traceparent;
  if (text.size() < traceparent_size || text[2] != '-' || text[35] != '-' || text[52] != '-') return std::nullopt;
  trace_context trace;
  std::uint8_t version = 0;
  const bool is_hex = parse_hex(text.substr(0, 2), version) && parse_hex(text.substr(3, 16), trace.trace_id[0]) &&
                      parse_hex(text.substr(19, 16), trace.trace_id[1]) &&
                      parse_hex(text.substr(36, 16), trace.span_id) && parse_hex(text.substr(53, 2), trace.flags);
  if (!is_hex || version == 0xff || (trace.trace_id[0] | trace.trace_id[1]) == 0 || trace.span_id == 0) {
    return std::nullopt;
  }
  // A later version may add fields, which are ignored.
  if (text.size() > traceparent_size && (version == 0 || text[traceparent_size] != '-')) return std::nullopt;

  trace.flags &= 3U;  // "sampled" and "random": flags that are not understood must not be passed on
  if (tracestate.size() <= max_state_size && detail::is_printable(tracestate)) trace.state = tracestate;
  return trace;
}

trace_context trace_context::child() const {
  return {trace_id, id_source::of_this_thread().next(), span_id, flags, state};
}

std::string trace_context::traceparent() const {
  return std::format("00-{}-{}-{:02x}", trace_id_text(), span_id_text(), flags);
}

std::string trace_context::trace_id_text() const { return std::format("{:016x}{:016x}", trace_id[0], trace_id[1]); }

std::string trace_context::span_id_text() const { return std::format("{:016x}", span_id); }

}  // namespace heddle
