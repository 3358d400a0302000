// A libFuzzer target. Beyond what the sanitizers see, it checks that splitting the input changes nothing, and that
// whatever is accepted is safe to pass on. The first two bytes choose the split and the limits.

#include <heddle/http/url_encoding.hpp>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <random>

#include "transcript.hpp"

namespace {

void require(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "does not hold: %s\n", what);
  std::abort();
}

void check_fields(std::string_view lines, std::size_t max_fields) {
  heddle::http::headers copy;
  std::size_t count = 0;
  const heddle::http::headers fields = http_test::fields_in(lines);
  for (const auto [name, value] : fields) {
    copy.add(name, value);  // throws if the field could split a message
    require(copy.get(name) == fields.get(name), "a field is found by its name");
    ++count;
  }
  require(count <= max_fields, "the number of fields is within the limit");
}

void check_message(const http_test::message& message, http_test::wire::head_limits limits) {
  const auto& head = message.head;
  require(head.size <= limits.bytes && message.trailers.size() <= limits.bytes, "sizes are within the limit");
  check_fields(head.fields.in(message.text), limits.fields);
  check_fields(message.trailers, limits.fields);
  require(!message.complete || head.chunked || message.body.size() == head.content_length, "the body has its length");
  require(!head.chunked || !http_test::fields_in(head.fields.in(message.text)).contains("content-length"),
          "there is one framing");

  const std::string_view path = head.path.in(message.text);
  require(path.empty() || path == "*" || path.starts_with('/'), "the path is absolute");
  for (const auto& [name, value] : heddle::http::parameters(head.query.in(message.text))) {
    require(heddle::http::url_decode(heddle::http::url_encode(value)) == value, "decoding undoes encoding");
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {  // NOLINT(*-identifier-naming)
  if (size < 2) return 0;
  std::minstd_rand random(data[0]);
  const std::size_t largest_piece = 1 + data[0] % 32;
  const auto limits = data[1] % 2 == 0 ? http_test::default_limits : http_test::wire::head_limits{data[1], 4};
  const std::string_view bytes(reinterpret_cast<const char*>(data) + 2, size - 2);

  const http_test::transcript whole = http_test::transcribe(bytes, limits);
  require(whole == http_test::transcribe(bytes, limits, [&] { return 1 + random() % largest_piece; }),
          "splitting changes nothing");
  for (const auto& message : whole.messages) check_message(message, limits);
  return 0;
}
