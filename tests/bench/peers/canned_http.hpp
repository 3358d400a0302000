#pragma once

// HTTP for the servers that parse nothing: they count blank lines and answer each with fixed bytes.

#include <cstddef>
#include <string>
#include <string_view>

namespace bench {

inline std::string canned_response(std::string_view body) {
  return "HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\nDate: Thu, 01 Jan 1970 00:00:00 GMT\r\nContent-Length: " +
         std::to_string(body.size()) + "\r\n\r\n" + std::string(body);
}

/// The requests in one read. The load generators write whole requests, which loopback delivers whole.
inline std::size_t count_requests(std::string_view bytes) {
  constexpr std::string_view blank_line = "\r\n\r\n";
  std::size_t requests = 0;
  for (auto at = bytes.find(blank_line); at != std::string_view::npos; at = bytes.find(blank_line, at + 4)) ++requests;
  return requests;
}

}  // namespace bench
