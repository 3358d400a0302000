#include "response_format.hpp"

#include <heddle/http/status.hpp>

#include <array>
#include <charconv>
#include <chrono>
#include <ctime>
#include <format>

#include "syntax.hpp"

namespace heddle::http::detail {
namespace {

constexpr std::size_t date_size = 29;
constexpr std::size_t number_size = 20;
// More than the longest status line and all the fields that the server adds.
constexpr std::size_t head_overhead = 256;

char* put(char* at, std::string_view text) { return std::copy(text.begin(), text.end(), at); }

char* put_number(char* at, std::uint64_t number, int base = 10) {
  return std::to_chars(at, at + number_size, number, base).ptr;
}

// All but its first byte.
char* put_status_line(char* at, int status) {
  if (status == 200) return put(at, "TTP/1.1 200 OK\r\n");
  at = put_number(put(at, "TTP/1.1 "), static_cast<std::uint64_t>(status));
  return put(put(put(at, " "), reason_phrase(status)), "\r\n");
}

// time() reads a word that the kernel shares with the process, at a tenth of the cost of a precise clock.
char* put_date_line(char* at) {
  thread_local std::time_t formatted_for = -1;
  thread_local std::array<char, date_size> date;
  if (const std::time_t now = std::time(nullptr); now != formatted_for) {
    const std::chrono::sys_seconds moment{std::chrono::seconds(now)};
    std::format_to_n(date.data(), date.size(), "{:%a, %d %b %Y %T} GMT", moment);
    formatted_for = now;
  }
  return put(put(put(at, "Date: "), {date.data(), date.size()}), "\r\n");
}

// Needs no more room than `fields.lines()`, and tells whether there was a Date among them.
bool put_fields(char*& at, const headers& fields) {
  bool has_date = false;
  for (std::string_view rest = fields.lines(); !rest.empty();) {
    const std::string_view line = take_until(rest, '\n');
    const std::string_view name = line.substr(0, line.find(':'));
    has_date |= is_named(name, "date");
    if (!frames_message(name)) at = put(put(at, line), "\n");
  }
  return has_date;
}

}  // namespace

void append_head(byte_buffer& out, int status, const headers& fields, const framing& frame) {
  char* const start = out.prepare(head_overhead + fields.lines().size()).data();
  char* at = put_status_line(frame.first_byte_sent ? start : put(start, "H"), status);
  if (header_text::is_constant(fields)) {
    at = put_date_line(put(at, fields.lines()));
  } else if (!put_fields(at, fields)) {
    at = put_date_line(at);
  }
  if (frame.length) at = put(put_number(put(at, "Content-Length: "), *frame.length), "\r\n");
  if (frame.chunked) at = put(at, "Transfer-Encoding: chunked\r\n");
  if (frame.close) {
    at = put(at, "Connection: close\r\n");
  } else if (!frame.http_1_1) {
    at = put(at, "Connection: keep-alive\r\n");
  }
  out.commit(static_cast<std::size_t>(put(at, "\r\n") - start));
}

void append_chunk(byte_buffer& out, std::string_view content) {
  char* const start = out.prepare(number_size + content.size() + 4).data();
  char* const at = put(put_number(start, content.size(), 16), "\r\n");
  out.commit(static_cast<std::size_t>(put(put(at, content), "\r\n") - start));
}

void append_last_chunk(byte_buffer& out, const headers& trailers) {
  char* const start = out.prepare(trailers.lines().size() + 5).data();
  char* at = put(start, "0\r\n");
  put_fields(at, trailers);
  out.commit(static_cast<std::size_t>(put(at, "\r\n") - start));
}

}  // namespace heddle::http::detail
