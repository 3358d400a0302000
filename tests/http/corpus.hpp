#pragma once

// Generates the bytes of a connection: valid requests in their many spellings, and damaged copies of them.

#include <initializer_list>
#include <random>
#include <string>
#include <string_view>

namespace http_test {

class corpus {
 public:
  explicit corpus(unsigned seed) : random_(seed) {}

  std::size_t below(std::size_t bound) { return random_() % bound; }

  /// One to three requests, of which only the last may ask to close.
  std::string valid() {
    std::string bytes;
    for (std::size_t left = 1 + below(3); left > 0; --left) bytes += request(left == 1);
    return bytes;
  }

  std::string damaged() {
    std::string bytes = valid();
    for (std::size_t edits = 1 + below(2); edits > 0; --edits) damage(bytes);
    return bytes;
  }

 private:
  std::string pick(std::initializer_list<std::string_view> choices) {
    return std::string(choices.begin()[below(choices.size())]);
  }

  std::string line(std::string name, const std::string& value) {
    for (char& c : name) {
      if (c >= 'a' && c <= 'z' && below(4) == 0) c = static_cast<char>(c - 'a' + 'A');
    }
    name += pick({":", ": ", ": ", ":  ", ":\t"});
    return name + value + "\r\n";
  }

  std::string other_fields() {
    std::string lines;
    for (std::size_t left = below(4); left > 0; --left) {
      const std::string name = pick({"accept", "cookie", "x-a.b_c", "x", "content-lengthy", "traceparent"});
      lines += line(name, pick({"*/*", "a=1; b=2", "", "caf\xc3\xa9 au lait, s'il vous pla\xc3\xaet", "a\tb ", "x:y"}));
    }
    return lines;
  }

  std::string content() {
    return pick({"a", "hello, world", "0\r\n\r\n", "GET /smuggled HTTP/1.1\r\nHost: a\r\n\r\n"});
  }

  std::string chunks() {
    std::string bytes;
    for (std::size_t left = below(3); left > 0; --left) {
      const std::string data = content();
      const std::string digits = pick({"0123456789abcdef", "0123456789ABCDEF"});
      bytes += {digits[data.size() / 16], digits[data.size() % 16]};
      bytes += pick({"", "", ";a", ";a=b;c=d", R"(;a="b \" c")"}) + "\r\n" + data + "\r\n";
    }
    bytes += pick({"0\r\n", "000\r\n", "0;last\r\n"});
    return bytes + other_fields() + "\r\n";
  }

  std::string request(bool last) {
    const bool old = last && below(6) == 0;
    std::string bytes = pick({"", "", "", "", "\r\n"});
    bytes += pick({"GET", "GET", "POST", "HEAD", "PUT", "DELETE", "OPTIONS", "PATCH", "PROPFIND"}) + " ";
    bytes += pick({"/", "/a/b.html", "/a%20b?c=d&e=f+g", "//a/../b?", "/?a={b}|[c]^\"`", "http://example.test",
                   "HTTPS://[::1]:8443/a?b", "http://example.test:80?a"});
    bytes += old ? " HTTP/1.0\r\n" : " HTTP/1.1\r\n";
    bytes += other_fields();
    bytes += line("host", pick({"a", "example.test:8080", "[::1]:80", "10.0.0.1"}));
    if (below(4) == 0) bytes += line("connection", last ? pick({"close", "TE, Close", "keep-alive"}) : "Keep-Alive");
    if (below(8) == 0) bytes += line("expect", "100-continue");

    const std::size_t framing = below(old ? 2 : 3);
    if (framing == 0) return bytes + "\r\n";
    const std::string body = framing == 1 ? content() : chunks();
    bytes += framing == 1 ? line("content-length", pick({"", "00"}) + std::to_string(body.size()))
                          : line("transfer-encoding", pick({"chunked", "Chunked"}));
    return bytes + other_fields() + "\r\n" + body;
  }

  void damage(std::string& bytes) {
    using namespace std::string_view_literals;
    const std::size_t at = below(bytes.size());
    const auto stray = [&] {
      return pick({" ", "\t", "\r", "\n", "\r\n", "\0"sv, "\x7f", "\x0b", "\xff", ":", ";", ",",
                   "#", "@",  "\"", "+",  "-",    "0",    "2",    "f",    "x",    "%", "/", "="});
    };
    switch (below(4)) {
      case 0:
        bytes.erase(at, 1);
        break;
      case 1:
        bytes.insert(at, stray());
        break;
      case 2:
        bytes.replace(at, 1, stray());
        break;
      default:
        bytes.insert(bytes.rfind('\n', at) + 1,
                     pick({"Content-Length: 1", "Content-Length: 1, 1", "Content-Length: +1", "Content-Length: 0x1",
                           "Content-Length: 99999999999999999999", "Content-Length:", "Transfer-Encoding: chunked",
                           "Transfer-Encoding: gzip", "Transfer-Encoding: gzip, chunked",
                           "Transfer-Encoding:", "Transfer-Encoding: chunked, gzip", "Transfer-Encoding : chunked",
                           "Host: b", " folded", "Expect: nothing"}) +
                         "\r\n");
    }
  }

  std::mt19937 random_;
};

}  // namespace http_test
