#include <heddle/io/endpoint.hpp>

#include <arpa/inet.h>
#include <net/if.h>

#include <charconv>
#include <stdexcept>

namespace heddle::io {

namespace {

/// An interface's number from its name or digits, or zero.
std::uint32_t zone_of(const std::string& text) noexcept {
  std::uint32_t number = 0;
  const char* const end = text.data() + text.size();
  return std::from_chars(text.data(), end, number).ptr == end ? number : ::if_nametoindex(text.c_str());
}

}  // namespace

endpoint::endpoint(std::string_view address, std::uint16_t port) {
  const std::optional<endpoint> parsed = parse(address, port);
  if (!parsed) {
    throw std::invalid_argument("heddle: \"" + std::string(address) +
                                "\" is not a numeric address: for a name, use io::lookup or connect(host, port)");
  }
  *this = *parsed;
}

std::optional<endpoint> endpoint::parse(std::string_view address, std::uint16_t port) {
  if (address.contains('\0')) return std::nullopt;
  endpoint made;
  made.port_ = port;
  if (::inet_pton(AF_INET, std::string(address).c_str(), made.address_.data()) == 1) return made;

  made.v6_ = true;
  if (address.starts_with('[') && address.ends_with(']')) address = address.substr(1, address.size() - 2);
  const std::size_t percent = address.find('%');
  if (::inet_pton(AF_INET6, std::string(address.substr(0, percent)).c_str(), made.address_.data()) != 1) {
    return std::nullopt;
  }
  if (percent != std::string_view::npos) {
    made.zone_ = zone_of(std::string(address.substr(percent + 1)));
    if (made.zone_ == 0) return std::nullopt;
  }
  return made;
}

std::string endpoint::address() const {
  std::array<char, INET6_ADDRSTRLEN> text{};
  ::inet_ntop(v6_ ? AF_INET6 : AF_INET, address_.data(), text.data(), text.size());
  std::string shown = text.data();
  if (zone_ != 0) shown += '%' + std::to_string(zone_);
  return shown;
}

std::string endpoint::to_string() const {
  return (v6_ ? '[' + address() + "]:" : address() + ':') + std::to_string(port_);
}

}  // namespace heddle::io
