#include <heddle/io/resolver.hpp>

#include <heddle/dispatchers/abandonable.hpp>

#include "system_calls.hpp"

#include <netdb.h>

#include <algorithm>
#include <memory>

namespace heddle::io {

constinit const context_key<resolver> use_resolver{"resolver"};

namespace {

using addresses = result<std::vector<endpoint>>;

addresses ask_system(const std::string& host, std::uint16_t port) {
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  hints.ai_flags = AI_NUMERICSERV;
  addrinfo* first = nullptr;
  switch (::getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &first)) {
    case 0:
      break;
    case EAI_SYSTEM:
      return {{}, errno != 0 ? detail::last_error() : errc::lookup_failed};
    case EAI_AGAIN:
    case EAI_FAIL:
    case EAI_MEMORY:
      return {{}, errc::lookup_failed};
    default:
      return {{}, errc::host_not_found};
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(first, &::freeaddrinfo);
  std::vector<endpoint> found;
  for (const addrinfo* each = first; each != nullptr; each = each->ai_next) {
    const endpoint address = detail::socket_address::to_endpoint(*each->ai_addr);
    if (std::find(found.begin(), found.end(), address) == found.end()) found.push_back(address);
  }
  return {std::move(found)};
}

task<addresses> find_addresses(std::string host, std::uint16_t port) {
  if (const std::optional<endpoint> numeric = endpoint::parse(host, port)) co_return {std::vector{*numeric}};
  // The system would look up only what comes before a zero.
  if (host.empty() || host.contains('\0')) co_return {{}, errc::host_not_found};
  const resolver* const replacement = use_resolver.get();
  resolver ask = replacement != nullptr ? *replacement : resolver(&ask_system);
  addresses found = co_await abandonable(std::move(ask), std::move(host), port);
  if (found && found.value.empty()) found.error = errc::host_not_found;
  co_return found;
}

}  // namespace

task_operation<std::vector<endpoint>> lookup(std::string host, std::uint16_t port) {
  task<addresses> steps = find_addresses(host, port);
  return {std::move(steps), "looking up", std::move(host)};
}

}  // namespace heddle::io
