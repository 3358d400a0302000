#include <heddle/failure.hpp>
#include <heddle/io/result.hpp>

namespace heddle::io {

namespace {

class io_category final : public std::error_category {
 public:
  [[nodiscard]] const char* name() const noexcept override { return "heddle.io"; }

  [[nodiscard]] std::string message(int code) const override {
    switch (static_cast<errc>(code)) {
      case errc::closed:
        return "This side is closed";
      case errc::unexpected_end:
        return "The stream ended early";
      case errc::too_long:
        return "The input is longer than its limit";
      case errc::host_not_found:
        return "The host name has no address";
      case errc::lookup_failed:
        return "The name service gave no answer";
      case errc::truncated:
        return "The TLS connection was cut without a closing message";
      case errc::datagram_too_large:
        return "The datagram is larger than the buffer";
    }
    return "Unknown error";
  }
};

constinit const io_category category;

}  // namespace

std::error_code make_error_code(errc code) noexcept { return {static_cast<int>(code), category}; }

void detail::throw_error(std::error_code error, std::string_view action, std::string_view subject) {
  std::string text = "heddle: ";
  text += action;
  if (!subject.empty()) text += ' ';
  // A name may come from outside, and this text goes into logs.
  append_escaped(text, subject);
  throw std::system_error(error, text + " failed");
}

}  // namespace heddle::io
