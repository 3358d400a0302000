#include <heddle/http/request.hpp>
#include <heddle/with_context.hpp>

#include <algorithm>

#include "exchange.hpp"

namespace heddle::http {
namespace {

// Every request is an exchange, which keeps the members out of the public header.
detail::exchange& self(request* incoming) { return static_cast<detail::exchange&>(*incoming); }
const detail::exchange& self(const request* incoming) { return static_cast<const detail::exchange&>(*incoming); }

}  // namespace

std::string_view request::method() const {
  const detail::method_id id = self(this).head_.method;
  return id == detail::unknown_method ? std::string_view() : detail::method_names.at(id);
}

std::string_view request::target() const { return self(this).head_.target.in(self(this).text_); }
std::string_view request::path() const { return self(this).path_; }
const parameters& request::query() const { return self(this).query_; }
std::string_view request::host() const { return self(this).head_.host.in(self(this).text_); }
std::string_view request::version() const { return self(this).head_.http_1_1 ? "HTTP/1.1" : "HTTP/1.0"; }
const headers& request::headers() const { return self(this).headers_; }
headers& request::headers() { return self(this).headers_; }
const headers& request::trailers() const { return self(this).request_trailers_; }
scope& request::scope() const { return *self(this).scope_; }
std::string_view request::id() const { return self(this).info_->id; }
std::string request::peer_address() const { return self(this).peer(); }
bool request::secure() const { return self(this).is_secure(); }
server_stats request::server_stats() const { return self(this).stats(); }

std::string_view request::route() const {
  return self(this).route_ != nullptr ? std::string_view(self(this).route_->pattern) : std::string_view();
}

std::string_view request::param_text(std::string_view name) const {
  const detail::exchange& all = self(this);
  for (std::size_t i = 0; all.route_ != nullptr && i < all.route_->parameter_names.size(); ++i) {
    if (all.route_->parameter_names[i] != name) continue;
    if (!all.decoded_parameters_.empty()) return all.decoded_parameters_[i];
    return {all.match_.captures[i].start, all.match_.captures[i].size};
  }
  throw std::invalid_argument("heddle: the route \"" + std::string(route()) + "\" has no parameter {" +
                              std::string(name) + "}: for one of the query, use query().get");
}

task<std::string_view> request::read() {
  return with_context(*self(this).loop_, [this] { return self(this).read_on_loop(); });
}

task<std::string> request::body() {
  return with_context(*self(this).loop_, [&all = self(this)]() -> task<std::string> {
    const std::size_t limit =
        all.route_ != nullptr ? all.route_->options.max_body_size.value_or(all.max_body_size_) : all.max_body_size_;
    std::string whole;
    // Memory follows what has arrived, not what is announced, which costs a client nothing.
    while (all.announced() <= limit - whole.size()) {
      const std::string_view piece = co_await all.read_on_loop();
      if (piece.empty()) co_return whole;
      if (piece.size() > limit - whole.size()) break;
      whole += piece;
    }
    throw content_too_large("the body is larger than " + std::to_string(limit) + " bytes");
  });
}

task<parameters> request::form() {
  std::string_view type = header("Content-Type").value_or("");
  if (!detail::equal_ignoring_case(detail::trim(detail::take_until(type, ';')), "application/x-www-form-urlencoded")) {
    throw unsupported_media_type("the body must be application/x-www-form-urlencoded");
  }
  co_return parameters(co_await body());
}

}  // namespace heddle::http
