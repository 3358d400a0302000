#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace heddle::http::detail {

/// The methods that a request may have, the commonest first. CONNECT is absent: the server makes no tunnels.
inline constexpr auto method_names = std::to_array<std::string_view>(
    {"GET",    "POST",       "HEAD",   "PUT",    "DELETE",   "PATCH",     "OPTIONS",   "QUERY",
     "TRACE",  "PURGE",      "ACL",    "BIND",   "CHECKOUT", "COPY",      "LINK",      "LOCK",
     "MERGE",  "MKACTIVITY", "MKCOL",  "MOVE",   "PROPFIND", "PROPPATCH", "REBIND",    "MKCALENDAR",
     "REPORT", "SEARCH",     "UNBIND", "UNLINK", "UNLOCK",   "NOTIFY",    "SUBSCRIBE", "UNSUBSCRIBE"});

/// A position in `method_names`.
using method_id = std::uint8_t;

inline constexpr method_id unknown_method = method_names.size();

constexpr method_id find_method(std::string_view name) {
  if (name == method_names.front()) return 0;  // known to the compiler, so it costs no call
  method_id id = 1;
  while (id < unknown_method && method_names[id] != name) ++id;
  return id;
}

inline constexpr method_id get_method = find_method("GET");
inline constexpr method_id head_method = find_method("HEAD");
inline constexpr method_id options_method = find_method("OPTIONS");

}  // namespace heddle::http::detail
