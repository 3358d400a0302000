#pragma once

#include <heddle/context.hpp>
#include <heddle/io/endpoint.hpp>
#include <heddle/io/result.hpp>

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace heddle::io {

/// Finds the addresses of a name, best first. It runs on the blocking pool, on several threads at once, and may still
/// be running after its caller has left: so it must own all that it uses.
using resolver = std::function<result<std::vector<endpoint>>(const std::string& host, std::uint16_t port)>;

/// Replaces the system's resolver within a block or job: `with_context(io::use_resolver(table), fn)`.
extern const context_key<resolver> use_resolver;

/// Gives at least one address of `host`, or fails, as with `errc::host_not_found`. A numeric address stands for itself.
/// Each lookup has a thread of the blocking pool, so a slow one holds up no other. If cancelled, it ends at once.
task_operation<std::vector<endpoint>> lookup(std::string host, std::uint16_t port);

}  // namespace heddle::io
