#include "errors.hpp"

#include <heddle/io/tls.hpp>

#include <openssl/err.h>
#include <openssl/x509.h>

namespace heddle::io {

namespace {

class protocol_errors final : public std::error_category {
 public:
  [[nodiscard]] const char* name() const noexcept override { return "heddle.tls"; }
  [[nodiscard]] std::string message(int code) const override {
    const char* const reason = ERR_reason_error_string(static_cast<unsigned long>(code));
    return "TLS: " + (reason != nullptr ? std::string(reason) : "error " + std::to_string(code));
  }
};

class certificate_errors final : public std::error_category {
 public:
  [[nodiscard]] const char* name() const noexcept override { return "heddle.certificate"; }
  [[nodiscard]] std::string message(int code) const override {
    return std::string("The peer's certificate was refused: ") + X509_verify_cert_error_string(code);
  }
};

constinit const protocol_errors of_protocol;
constinit const certificate_errors of_certificate;

}  // namespace

const std::error_category& tls_category() noexcept { return of_protocol; }

const std::error_category& certificate_category() noexcept { return of_certificate; }

std::error_code detail::take_tls_error() noexcept {
  const unsigned long code = ERR_get_error();
  ERR_clear_error();
  if (code == 0) return std::make_error_code(std::errc::protocol_error);
  if (ERR_SYSTEM_ERROR(code)) return {ERR_GET_REASON(code), std::system_category()};
  return {static_cast<int>(code), of_protocol};
}

}  // namespace heddle::io
