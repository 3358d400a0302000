#include <heddle/observe/inspector.hpp>

#include <heddle/dispatchers/blocking_pool.hpp>
#include <heddle/observe/trace.hpp>
#include <heddle/with_context.hpp>

#include "json.hpp"

#include <array>
#include <functional>
#include <memory>
#include <string_view>

namespace heddle::observe {

namespace {

struct page_file {
  std::string_view name;
  std::string_view text;
};

constexpr std::array page_files{
#include "page_files.inc"
};

http::response serve(const page_file& file) {
  const char* type = "text/html; charset=utf-8";
  if (file.name.ends_with(".js")) type = "text/javascript; charset=utf-8";
  if (file.name.ends_with(".css")) type = "text/css; charset=utf-8";
  return {200, {{"Content-Type", type}}, std::string(file.text)};
}

task<http::response> add_fields(http::request& /*asked*/, http::next rest) {
  http::response answer = co_await rest();
  answer.headers.set("Content-Security-Policy",
                     "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; "
                     "base-uri 'none'; frame-ancestors 'none'");
  answer.headers.set("X-Content-Type-Options", "nosniff");
  answer.headers.set("Cache-Control", "no-store");
  // A connection stays on its loop, blocked or not. A new one is given to a loop that is running.
  answer.headers.set("Connection", "close");
  co_return answer;
}

/// What the routes share. The thread is their own because a full pool is one of the things that people come to see.
struct workshop {
  explicit workshop(subject what) : of(std::move(what)) {}

  const subject of;
  single_thread thread{"heddle-inspect"};
};

http::handler off_the_loop(const std::shared_ptr<workshop>& shared,
                           std::function<http::response(const http::request&, const subject&)> make) {
  return [shared, make = std::move(make)](http::request& asked) -> task<http::response> {
    co_return co_await with_context(shared->thread, [&] { return make(asked, shared->of); });
  };
}

snapshot snapshot_for(const http::request& asked, const subject& of) {
  return take_snapshot(of, asked.query().get<std::string_view>("filter", ""));
}

}  // namespace

void mount_inspector(http::router& routes, inspector_options options) {
  std::string prefix = std::move(options.prefix);
  if (prefix.ends_with('/')) prefix.pop_back();
  const auto shared = std::make_shared<workshop>(options.of);
  if (!options.meter) options.meter.emplace(options.of).count_requests(routes);

  http::router own;
  own.use(add_fields);
  for (const page_file& file : page_files) {
    own.get(file.name == "index.html" ? "/" : "/" + std::string(file.name), [&file] { return serve(file); });
  }
  own.get("/metrics", options.meter->page());
  own.get("/tasks", off_the_loop(shared, [](const http::request& asked, const subject& of) {
            return http::json(to_json(snapshot_for(asked, of)));
          }));
  own.get("/tasks.txt", off_the_loop(shared, [](const http::request& asked, const subject& of) {
            return http::text(to_text(snapshot_for(asked, of)));
          }));

  // Not POST, which a page of another site could make a browser send.
  own.put("/trace", [] { start_trace(); });
  own.del("/trace", [] { stop_trace(); });
  own.get("/trace", off_the_loop(shared, [](auto&&...) { return http::json(to_perfetto_json(read_trace())); }));
  own.get("/requests", off_the_loop(shared, [prefix](auto&&...) {
            return http::json(detail::requests_json(read_trace(), prefix));
          }));
  own.get("/recordings", [text = detail::recordings_json(options.recordings)] { return http::json(text); });
  routes.mount(prefix, std::move(own));

  // The page's links are relative, and so is this, so that both work behind a proxy that moves the prefix.
  if (!prefix.empty()) {
    routes.get(prefix, [to = "./" + prefix.substr(prefix.rfind('/') + 1) + "/"] { return http::redirect(to); });
  }
}

}  // namespace heddle::observe
