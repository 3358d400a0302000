#pragma once

// Link heddle::tls to use these.

#include <heddle/http/tls_layer.hpp>
#include <heddle/io/tls.hpp>

#include <memory>
#include <string>
#include <utility>

namespace heddle::http {

namespace detail {

class tls_connection final : public secure_connection {
 public:
  explicit tls_connection(io::tls_stream stream) : stream_(std::move(stream)) {}

  io::byte_stream& stream() override { return stream_; }
  io::result<std::size_t> try_read(io::buffer room) override { return stream_.try_read(room); }
  [[nodiscard]] bool has_buffered_input() const override { return stream_.has_buffered_input(); }
  io::tcp_socket& socket() override { return stream_.socket(); }

 private:
  io::tls_stream stream_;
};

}  // namespace detail

/// For `server_options::tls`: TLS with these settings, such as ones that ask for a client's certificate.
[[nodiscard]] inline tls_layer https(io::tls_context settings) {
  return [settings = std::move(settings)](io::tcp_socket socket) -> task<std::unique_ptr<secure_connection>> {
    auto accepted = co_await io::tls_stream::accept(std::move(socket), settings).no_throw();
    if (!accepted) co_return nullptr;
    co_return std::make_unique<detail::tls_connection>(std::move(accepted.value));
  };
}

/// For `server_options::tls`: TLS 1.2 or later, with the chain and the key in these PEM files.
/// Reads them now, and throws `std::system_error` if they will not do.
[[nodiscard]] inline tls_layer https(std::string certificate_file, std::string key_file) {
  return https(io::tls_context::server({std::move(certificate_file), std::move(key_file), {"http/1.1", "http/1.0"}}));
}

}  // namespace heddle::http
