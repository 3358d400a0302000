#pragma once

#include "engine.hpp"

#include <cstdint>
#include <optional>

namespace heddle::http::detail {

/// A request, checked and put as options of a libcurl handle. It holds what libcurl borrows, but for the body.
class curl_request {
 public:
  /// Reads the current task's context. Throws `std::invalid_argument` for a request that must not be sent.
  curl_request(CURL* easy, const client_request& request, const client_options& options);

  /// The length that a streamed body was declared to have.
  [[nodiscard]] std::optional<std::uint64_t> declared_length() const noexcept { return declared_length_; }

  [[nodiscard]] bool follows_redirects() const noexcept { return follows_redirects_; }

 private:
  void set_connection(const client_options& options);
  void set_method_and_body(const client_request& request);
  void set_fields(const client_request& request, const client_options& options);
  void pass_on_context(const headers& present);
  void add_field(std::string_view name, std::string_view value);
  void add_line(const char* line);

  template <class Value>
  void set(CURLoption option, Value value);

  CURL* easy_;
  std::unique_ptr<curl_slist, curl_deleter> fields_;
  std::optional<std::uint64_t> declared_length_;
  bool custom_method_ = false;
  bool follows_redirects_ = false;
};

/// Gives `list`, or a new list if that is null, with a copy of `line` at its end.
[[nodiscard]] curl_slist* with_line(curl_slist* list, const char* line);

/// Whether sending a request twice does no more than sending it once.
[[nodiscard]] bool is_idempotent(std::string_view method) noexcept;

/// Such as "GET example.org:8080", for messages. The rest of a URL may hold secrets.
[[nodiscard]] std::string summarize(const client_request& request);

}  // namespace heddle::http::detail
