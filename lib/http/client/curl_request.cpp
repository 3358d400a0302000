#include "curl_request.hpp"

#include <heddle/bridge/request_scope.hpp>

#include "../syntax.hpp"

#include <algorithm>
#include <climits>
#include <new>

namespace heddle::http::detail {

namespace {

bool has_scheme(std::string_view url, std::string_view scheme) {
  return equal_ignoring_case(url.substr(0, scheme.size()), scheme);
}

// libcurl would guess a missing scheme, stop at a NUL, and write any method into the request line as it is.
void check_method_and_url(const client_request& request) {
  if (!is_token(request.method)) throw std::invalid_argument("heddle: a request's method must be one word, as GET is");
  if (!has_scheme(request.url, "http://") && !has_scheme(request.url, "https://")) {
    throw std::invalid_argument("heddle: a request's URL must start with http:// or https://");
  }
  if (std::any_of(request.url.begin(), request.url.end(), [](char c) { return is_blank(c) || !is(value_char, c); })) {
    throw std::invalid_argument("heddle: a URL cannot hold spaces or control characters: use http::url_encode");
  }
}

std::uint64_t checked_length(std::string_view text) {
  const std::optional<std::uint64_t> length = parse_length(text);
  if (!length || !std::in_range<curl_off_t>(*length)) {
    throw std::invalid_argument("heddle: a request's Content-Length must be a whole number of bytes");
  }
  return *length;
}

long whole_milliseconds(duration span) {
  return static_cast<long>(
      std::clamp<std::int64_t>(std::chrono::ceil<std::chrono::milliseconds>(span).count(), 1, INT_MAX));
}

}  // namespace

curl_slist* with_line(curl_slist* list, const char* line) {
  curl_slist* const first = curl_slist_append(list, line);
  if (first == nullptr) throw std::bad_alloc();
  return first;
}

bool is_idempotent(std::string_view method) noexcept {
  return method == "GET" || method == "HEAD" || method == "PUT" || method == "DELETE" || method == "OPTIONS" ||
         method == "TRACE";
}

std::string summarize(const client_request& request) {
  std::string_view host = request.url;
  host.remove_prefix(host.find("//") + 2);
  host = host.substr(0, host.find_first_of("/?#"));
  host.remove_prefix(host.rfind('@') + 1);
  return request.method + ' ' + std::string(host);
}

template <class Value>
void curl_request::set(CURLoption option, Value value) {
  const CURLcode code = curl_easy_setopt(easy_, option, value);
  if (code == CURLE_OK) return;
  throw std::invalid_argument(std::string("heddle: libcurl refused the request's ") +
                              curl_easy_option_by_id(option)->name + ": " + curl_easy_strerror(code));
}

curl_request::curl_request(CURL* easy, const client_request& request, const client_options& options) : easy_(easy) {
  check_method_and_url(request);
  set(CURLOPT_URL, request.url.c_str());
  set_connection(options);
  set_method_and_body(request);
  set_fields(request, options);
  // libcurl never changes a custom method, and so after a 303 would delete what a DELETE was told to look at.
  follows_redirects_ = options.max_redirects > 0 && !custom_method_;
  // This also limits the requests that libcurl repeats by itself, as it does after a 417.
  set(CURLOPT_MAXREDIRS, follows_redirects_ ? long{options.max_redirects} : 0L);
  if (follows_redirects_) {
    set(CURLOPT_FOLLOWLOCATION, 1L);
    set(CURLOPT_REDIR_PROTOCOLS_STR, "http,https");
  }
}

void curl_request::set_connection(const client_options& options) {
  set(CURLOPT_NOSIGNAL, 1L);
  // Otherwise cancelling a request during its lookup blocks the loop until the lookup ends.
  set(CURLOPT_QUICK_EXIT, 1L);
  // libcurl cannot hold back one stream of an HTTP/2 connection without buffering tens of megabytes of it.
  set(CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
  set(CURLOPT_CONNECTTIMEOUT_MS, whole_milliseconds(options.connect_timeout));
  if (options.max_idle_connections == 0) set(CURLOPT_FORBID_REUSE, 1L);
  if (!options.ca_file.empty()) {
    set(CURLOPT_CAINFO, options.ca_file.c_str());
    set(CURLOPT_CAPATH, static_cast<const char*>(nullptr));
  }
  if (!options.certificate_file.empty()) set(CURLOPT_SSLCERT, options.certificate_file.c_str());
  if (!options.key_file.empty()) set(CURLOPT_SSLKEY, options.key_file.c_str());
  if (options.proxy) set(CURLOPT_PROXY, options.proxy->c_str());
  set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
}

// A redirect keeps or drops the method and body by how they were set: a POST turns into a GET after a 301, 302 or 303,
// and an upload only after a 303.
void curl_request::set_method_and_body(const client_request& request) {
  const std::string& method = request.method;
  if (request.producer && !request.body.empty()) {
    throw std::invalid_argument("heddle: a request has a body or a producer, not both");
  }
  const bool has_body =
      request.producer || !request.body.empty() || method == "POST" || method == "PUT" || method == "PATCH";
  if (has_body && method == "HEAD") throw std::invalid_argument("heddle: a HEAD request cannot have a body");
  if (const auto declared = request.headers.get("Content-Length"); declared && request.producer) {
    declared_length_ = checked_length(*declared);
  }
  auto length = static_cast<curl_off_t>(request.body.size());
  if (request.producer) length = declared_length_ ? static_cast<curl_off_t>(*declared_length_) : -1;

  std::string_view implied = "GET";
  if (method == "HEAD") {
    set(CURLOPT_NOBODY, 1L);
    implied = "HEAD";
  } else if (method == "POST") {
    set(CURLOPT_POST, 1L);
    set(CURLOPT_POSTFIELDSIZE_LARGE, length);
    // This lets a small body leave in the same packet as the head.
    if (!request.producer) set(CURLOPT_POSTFIELDS, request.body.c_str());
    implied = "POST";
  } else if (has_body) {
    set(CURLOPT_UPLOAD, 1L);
    set(CURLOPT_INFILESIZE_LARGE, length);
    implied = "PUT";
  }
  custom_method_ = method != implied;
  if (custom_method_) set(CURLOPT_CUSTOMREQUEST, method.c_str());

  // A name with nothing after its colon stops libcurl from adding that field by itself.
  if (has_body && !request.headers.contains("Expect")) add_line("Expect:");
  if (method == "POST" && !request.headers.contains("Content-Type")) add_line("Content-Type:");
}

void curl_request::set_fields(const client_request& request, const client_options& options) {
  for (const field each : request.headers) {
    if (equal_ignoring_case(each.name, "content-length") || equal_ignoring_case(each.name, "transfer-encoding"))
      continue;
    add_field(each.name, each.value);
  }
  if (options.pass_on_context) pass_on_context(request.headers);
  set(CURLOPT_HTTPHEADER, fields_.get());
}

void curl_request::pass_on_context(const headers& present) {
  // These go through `headers`, which refuses what could split the request.
  headers added;
  if (const request_info* serving = current_request()) {
    if (!present.contains("traceparent")) {
      added.add("traceparent", serving->trace.traceparent());
      if (!serving->trace.state.empty() && !present.contains("tracestate"))
        added.add("tracestate", serving->trace.state);
    }
    if (!present.contains("X-Request-Id")) added.add("X-Request-Id", serving->id);
  }
  if (const time_point deadline = current_deadline(); deadline != never && !present.contains("X-Request-Timeout-Ms")) {
    added.add("X-Request-Timeout-Ms", std::to_string(whole_milliseconds(deadline - now())));
  }
  for (const field each : added) add_field(each.name, each.value);
}

void curl_request::add_field(std::string_view name, std::string_view value) {
  // A semicolon is libcurl's way to spell an empty value.
  add_line(std::string(name).append(value.empty() ? ";" : ": ").append(value).c_str());
}

void curl_request::add_line(const char* line) {
  curl_slist* const first = with_line(fields_.get(), line);
  if (!fields_) fields_.reset(first);
}

}  // namespace heddle::http::detail
