#pragma once

// Runs the parsers over a connection's bytes, fed in pieces, and writes down all that they found.

#include <heddle/http/headers.hpp>

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "body_parser.hpp"
#include "head_parser.hpp"

namespace http_test {

namespace wire = heddle::http::detail;

struct message {
  wire::request_head head;
  std::string text;  // of the head
  std::string body;
  std::string trailers;
  bool complete = false;

  bool operator==(const message&) const = default;
};

struct transcript {
  std::vector<message> messages;
  wire::fault refused = wire::fault::none;

  bool operator==(const transcript&) const = default;
};

inline constexpr wire::head_limits default_limits{64 * 1024, 200};

class transcriber {
 public:
  explicit transcriber(wire::head_limits limits) : limits_(limits) {}

  void feed(std::string_view piece) {
    // A new block of the exact size, so that a sanitizer sees a read past the end or through a stale pointer.
    std::vector<char> moved(pending_.size() + piece.size());
    std::copy(piece.begin(), piece.end(), std::copy(pending_.begin(), pending_.end(), moved.begin()));
    std::string_view input(moved.data(), moved.size());
    while (!closed_ && (in_body_ ? take_body(input) : take_head(input))) {
    }
    pending_ = closed_ ? std::string_view() : input;
  }

  transcript result;

 private:
  bool take_head(std::string_view& input) {
    const wire::progress progress = head_.parse(input, limits_);
    if (progress == wire::progress::refused) refuse(head_.cause());
    if (progress != wire::progress::complete) return false;
    const wire::request_head head = head_.head();
    result.messages.push_back({head, std::string(input.substr(0, head.size)), {}, {}});
    input.remove_prefix(head.size);
    body_.start(head, limits_);
    head_ = {};
    return in_body_ = true;
  }

  bool take_body(std::string_view& input) {
    message& last = result.messages.back();
    for (auto run = body_.next(input); !run.empty(); run = body_.next(input)) last.body += run;
    if (body_.state() == wire::progress::refused) refuse(body_.cause());
    if (body_.state() != wire::progress::complete) return false;
    last.trailers = body_.trailers();
    last.complete = true;
    closed_ = !last.head.keep_alive;
    in_body_ = false;
    return true;
  }

  void refuse(wire::fault cause) {
    result.refused = cause;
    closed_ = true;
  }

  wire::head_limits limits_;
  wire::head_parser head_;
  wire::body_parser body_;
  std::string pending_;
  bool in_body_ = false;
  bool closed_ = false;
};

/// `next_size()` gives the size of each piece in turn.
template <class NextSize>
transcript transcribe(std::string_view bytes, wire::head_limits limits, NextSize next_size) {
  transcriber reader(limits);
  while (!bytes.empty()) {
    const std::string_view piece = bytes.substr(0, next_size());
    reader.feed(piece);
    bytes.remove_prefix(piece.size());
  }
  return reader.result;
}

inline transcript transcribe(std::string_view bytes, wire::head_limits limits = default_limits) {
  return transcribe(bytes, limits, [&] { return bytes.size(); });
}

inline heddle::http::headers fields_in(std::string_view lines) {
  heddle::http::headers fields;
  wire::header_text::copy(fields, lines);
  return fields;
}

}  // namespace http_test
