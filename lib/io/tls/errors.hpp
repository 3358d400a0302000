#pragma once

#include <system_error>

namespace heddle::io::detail {

/// The first cause in this thread's queue of OpenSSL errors, which it empties.
[[nodiscard]] std::error_code take_tls_error() noexcept;

}  // namespace heddle::io::detail
