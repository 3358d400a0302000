#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace heddle::io {

namespace detail {
class socket_address;
}

/// An IPv4 or IPv6 address and a port.
class endpoint {
 public:
  /// `0.0.0.0:0`.
  endpoint() = default;

  /// `address` is numeric: `127.0.0.1`, `::1`, `[::1]` or `fe80::1%eth0`. Anything else throws `std::invalid_argument`.
  endpoint(std::string_view address, std::uint16_t port);

  /// As the constructor, giving nullopt where that throws.
  [[nodiscard]] static std::optional<endpoint> parse(std::string_view address, std::uint16_t port);

  /// `127.0.0.1`, which only this machine can reach. To a listener, port 0 means any free one.
  [[nodiscard]] static endpoint loopback(std::uint16_t port = 0) { return {"127.0.0.1", port}; }

  [[nodiscard]] bool is_v6() const noexcept { return v6_; }
  [[nodiscard]] std::uint16_t port() const noexcept { return port_; }

  /// The address alone, without brackets.
  [[nodiscard]] std::string address() const;

  /// `127.0.0.1:80` or `[::1]:80`.
  [[nodiscard]] std::string to_string() const;

  bool operator==(const endpoint&) const = default;

 private:
  friend class detail::socket_address;

  std::array<std::uint8_t, 16> address_{};
  std::uint32_t zone_ = 0;
  std::uint16_t port_ = 0;
  bool v6_ = false;
};

}  // namespace heddle::io
