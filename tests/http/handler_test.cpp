// Routing, middleware and the request's scope, through the in-memory client and in virtual time.
#include <doctest/doctest.h>

#include <heddle/bridge/request_scope.hpp>
#include <heddle/dispatchers/event_loop.hpp>
#include <heddle/heddle.hpp>
#include <heddle/http/events.hpp>
#include <heddle/http/test_client.hpp>

#include <memory>
#include <string>
#include <vector>

namespace {

namespace http = heddle::http;
using namespace std::chrono_literals;
using heddle::task;
using http::request;
using http::response;
using strings = std::vector<std::string>;

// Gives each request a runtime of its own, whose clock starts at zero.
struct app {
  http::test_response send(http::test_request asked, heddle::duration patience = 24h) {
    if (!client) client.emplace(std::move(routes));
    heddle::virtual_clock clock;
    const auto log = [&](const heddle::unhandled_failure& failure) {
      logged.push_back(heddle::describe(failure.error));
    };
    auto got = heddle::run({.on_error = log, .clock = &clock}, [&]() -> task<http::test_response> {
      heddle::timeout_block gives_up(patience);
      auto ask = [&] { return client->send(asked); };
      auto ended = co_await gives_up.run(ask);
      if (ended.cancelled()) co_return http::test_response{};
      co_return co_await std::move(ended);
    });
    took = clock.now().time_since_epoch();
    return got;
  }

  std::string ask(std::string method, std::string target, http::headers fields = {}, std::string body = {}) {
    const auto got = send({std::move(method), std::move(target), std::move(fields), std::move(body)});
    return std::to_string(got.status) + " " + got.body;
  }
  std::string get(std::string target) { return ask("GET", std::move(target)); }

  http::router routes;
  std::optional<http::test_client> client;
  strings logged;
  heddle::duration took{};
};

http::handler says(const std::string& words) {
  return [words] { return words; };
}

http::handler gives_param(const std::string& name) {
  return [name](request& r) { return std::string(r.route()) + " " + r.param<std::string>(name); };
}

task<> sleep_noting_cleanup(strings& notes) {
  struct note_at_end {
    strings& notes;
    ~note_at_end() { notes.emplace_back("cleaned up"); }
  } const guard{notes};
  co_await heddle::sleep_for(1h);
  notes.emplace_back("slept");
}

TEST_CASE_FIXTURE(app, "a handler is a plain function or a coroutine, and gives a response, text or nothing") {
  routes.get("/a", [] { return "a"; })
      .get("/b", [](request& r) -> task<std::string> { co_return std::string(r.path()); })
      .get("/c", [](const request&) {})
      .get("/d", []() -> task<> { co_return; })
      .get("/e", []() -> task<response> { co_return http::json("[]", 201); })
      .get("/f", [] { return response{.status = 42}; });
  CHECK(get("/a") == "200 a");
  CHECK(get("/b") == "200 /b");
  CHECK(get("/c") == "204 ");
  CHECK(get("/d") == "204 ");
  CHECK(get("/e") == "201 []");
  CHECK(send({.target = "/e"}).headers.get("content-type") == "application/json");
  CHECK(get("/f") == "500 Internal Server Error");
}

TEST_CASE_FIXTURE(app, "PATCH is routed, a repeated parameter gives all its values, and HTML has its type") {
  routes.patch("/tags", [](request& r) {
    std::string page;
    for (const std::string_view tag : r.query().find_all("tag")) page += tag;
    return http::html(page);
  });
  const auto got = send({.method = "PATCH", .target = "/tags?tag=a&other=x&tag=b"});
  CHECK(got.body == "ab");
  CHECK(got.headers.get("content-type") == "text/html; charset=utf-8");
}

TEST_CASE_FIXTURE(app, "a literal is preferred to a parameter and that to a wildcard, whatever their order") {
  routes.get("/u/{rest...}", gives_param("rest"))
      .get("/u/{id}", gives_param("id"))
      .get("/u/{name}/posts", gives_param("name"))
      .post("/u/{id}", gives_param("id"))
      .get("/u/new", says("form"))
      .get("/caf\xc3\xa9", says("coffee"));
  CHECK(get("/u/new") == "200 form");
  CHECK(get("/u/%6eew") == "200 form");
  CHECK(get("/u/7") == "200 /u/{id} 7");
  CHECK(get("/u/new/posts") == "200 /u/{name}/posts new");
  CHECK(ask("POST", "/u/new") == "200 /u/{id} new");
  CHECK(get("/u/7/likes/") == "200 /u/{rest...} 7/likes/");
  CHECK(get("/u/") == "200 /u/{rest...} ");
  CHECK(get("/u") == "404 Not Found");
  CHECK(get("/u/a%2Fb%20c+%252F") == "200 /u/{id} a/b c+%2F");
  CHECK(get("http://example.test/caf%C3%A9") == "200 coffee");
}

TEST_CASE_FIXTURE(app, "no spelling of a path gets past middleware or out of a wildcard's folder") {
  routes.get("/files/{path...}", gives_param("path")).get("/admin", says("secret"));
  routes.use([](request& r, http::next next) { return r.path() == "/admin" ? throw http::forbidden() : next(); });
  CHECK(get("/files/a/./b/../.c") == "200 /files/{path...} a/.c");
  for (const char* target : {"/%61dmin", "/files/../admin", "/files/%2e%2E/admin", "/../admin"}) {
    CHECK(get(target) == "403 Forbidden");
  }
  for (const char* target : {"/files/..%2Fadmin", "/files/a%2f..", "/files//etc", "/files/%2Fetc", "/files/a%00"}) {
    CHECK(get(target) == "404 Not Found");
  }
}

TEST_CASE_FIXTURE(app, "middleware sees the segments that routes see") {
  routes.get("/files/{path...}", gives_param("path")).get("/{user}/secrets", gives_param("user"));
  routes.use([](request& r, http::next next) -> task<response> {
    response answer = co_await next();
    answer.body = std::string(r.path()) + " " + answer.body;
    co_return answer;
  });
  CHECK(get("/files/.%2Fprivate/x") == "404 /files/.%2Fprivate/x Not Found");
  CHECK(get("/files/private%2fx") == "404 /files/private%2Fx Not Found");
  CHECK(get("/files/a//private") == "404 /files/a//private Not Found");
  CHECK(get("/..%2F..%2Fetc%2Fpasswd") == "404 /..%2F..%2Fetc%2Fpasswd Not Found");
  CHECK(get("/public%2Fx/secrets") == "200 /public%2Fx/secrets /{user}/secrets public/x");
  CHECK(get("/files/%61%252F") == "200 /files/a%252F /files/{path...} a%2F");
}

TEST_CASE_FIXTURE(app, "a path with routes for other methods gets 405 with Allow") {
  routes.get("/a/b", says("b")).del("/a/{x}", says("x")).any("/any", says("any")).put("/any", says("put"));
  const auto refused = send({"POST", "/a/b"});
  CHECK(refused.status == 405);
  CHECK(refused.headers.get("Allow") == "GET, HEAD, DELETE, OPTIONS");
  CHECK(ask("OPTIONS", "/a/b") == "204 ");
  CHECK(send({"OPTIONS", "*"}).headers.get("Allow") == "GET, HEAD, PUT, DELETE, OPTIONS");
  CHECK(ask("HEAD", "/a/b") == "200 ");
  CHECK(ask("PUT", "/any") == "200 put");
  CHECK(ask("PURGE", "/any") == "200 any");
}

TEST_CASE_FIXTURE(app, "a malformed or repeated route is refused when it is added") {
  routes.get("/a/{id}", says(""));
  for (const char* pattern : {"", "a", "/a/{other}", "/:id", "/*", "/{}", "/{a}/{a}", "/{a...}/b", "/x{a}", "/b?c=d"}) {
    CAPTURE(pattern);
    CHECK_THROWS_AS(routes.get(pattern, says("")), std::invalid_argument);
  }
  CHECK_THROWS_AS(routes.add("get", "/b", says("")), std::invalid_argument);
}

TEST_CASE_FIXTURE(app, "queries, forms and typed parameters are decoded, and a bad one is a 400 that names it") {
  routes.get("/n/{n}",
             [](request& r) { return std::to_string(r.param<unsigned char>("n") + r.query().get("add", 1)); });
  routes.get("/q", [](request& r) {
    std::string all;
    for (const auto& [name, value] : r.query()) all += "[" + name + "|" + value + "]";
    return all;
  });
  routes.post("/form", [](request& r) -> task<std::string> {
    const http::parameters form = co_await r.form();
    co_return form.get<bool>("loud") ? form.get<std::string>("say") + "!" : std::string(form.get("say", "nothing"));
  });
  CHECK(get("/n/2") == "200 3");
  CHECK(get("/n/2?add=-5") == "200 -3");
  CHECK(get("/n/256") == "400 the parameter n is out of range");
  CHECK(get("/n/2?add=1x") == "400 the parameter add must be a whole number");
  CHECK(get("/q?a=b+c%26&&a==&e&%zz=100%") == "200 [a|b c&][a|=][e|][%zz|100%]");

  const http::headers type{{"content-type", "Application/X-WWW-Form-Urlencoded; charset=UTF-8"}};
  CHECK(ask("POST", "/form", type, "say=caf%C3%A9&loud=on") == "200 caf\xc3\xa9!");
  CHECK(ask("POST", "/form", type, "loud=0") == "200 nothing");
  CHECK(ask("POST", "/form", type, "say=a") == "400 the parameter loud is required");
  CHECK(ask("POST", "/form", {}, "loud=0").starts_with("415"));
  std::string many;
  for (int i = 0; i < 10'001; ++i) many += "a&";
  CHECK(ask("POST", "/form", type, many) == "400 there are more than 10,000 parameters");
  CHECK(logged.empty());
}

TEST_CASE("headers match names in any case and take nothing that could split a message") {
  http::headers fields{{"Set-Cookie", "a"}, {"X", "1"}, {"set-cookie", "b"}};
  CHECK(fields.get_all("SET-COOKIE") == std::vector<std::string_view>{"a", "b"});
  fields.set("set-Cookie", *fields.get("x"));
  fields.add("Y", *fields.get("x"));
  fields.erase("x");
  for (const char* value : {"a\r\nB: c", "a\n", "\ra"}) CHECK_THROWS_AS(fields.set("Y", value), std::invalid_argument);
  CHECK_THROWS_AS(fields.add("A: b\r\nC", "d"), std::invalid_argument);
  CHECK_THROWS_AS(static_cast<void>(http::redirect("/a\r\nSet-Cookie: b")), std::invalid_argument);
  CHECK(fields.lines() == "set-Cookie: 1\r\nY: 1\r\n");
}

TEST_CASE_FIXTURE(app, "middleware nests in the order added, and a mounted router's wraps its own routes alone") {
  const auto wrap = [](const char* mark) {
    return [mark](request&, http::next next) -> task<response> {
      response answer = co_await next();
      answer.body = mark + ("(" + answer.body + ")");
      co_return answer;
    };
  };
  http::router inner;
  inner.get("/{id}", gives_param("id")).use(wrap("c"));
  routes.use(wrap("a")).get("/", says("home")).mount("/in/", std::move(inner)).use(wrap("b"));
  CHECK(get("/") == "200 a(b(home))");
  CHECK(get("/in/7") == "200 a(b(c(/in/{id} 7)))");
  CHECK(get("/nowhere") == "404 a(b(Not Found))");
}

TEST_CASE_FIXTURE(app, "middleware may take what comes next by reference") {
  const auto later = [](request&, const http::next& next) -> task<response> {
    co_await heddle::sleep_for(1s);
    co_return co_await next();
  };
  http::router inner;
  inner.get("/", says("inner")).use(later).use(later);
  routes.use(later).mount("/in", std::move(inner));
  routes.use([](auto&&, auto&& next) -> task<response> { co_return co_await next(); });
  CHECK(get("/in/") == "200 inner");
  CHECK(took == 3s);
}

TEST_CASE_FIXTURE(app, "a failure is a 500 without its text and one report with it, and a status_error is neither") {
  routes.get("/broken", []() -> response { throw std::runtime_error("the password is swordfish"); });
  routes.get("/missing", []() -> response { throw http::not_found("no such user"); });
  CHECK(get("/missing") == "404 no such user");
  CHECK(logged.empty());
  CHECK(ask("GET", "/broken?token=secret", {{"X-Request-Id", "r1"}}) == "500 Internal Server Error");
  CHECK(logged == strings{"GET /broken (request r1) failed: the password is swordfish"});
}

TEST_CASE_FIXTURE(app, "the response waits for the request's children, and the failure of one fails it at once") {
  strings notes;
  routes.get("/{how}", [&](request& r) {
    r.scope().launch(sleep_noting_cleanup, std::ref(notes));
    if (r.param("how") == "badly") r.scope().launch([] { throw std::runtime_error("child"); });
    return "done";
  });
  CHECK(get("/well") == "200 done");
  CHECK(took == 1h);
  CHECK(get("/badly") == "500 Internal Server Error");
  CHECK(took == 0s);
  CHECK(notes == strings{"slept", "cleaned up", "cleaned up"});
}

TEST_CASE_FIXTURE(app, "a route's deadline is in the context, and past it the request is cancelled with a 504") {
  strings notes;
  routes.get("/slow", [&] { return sleep_noting_cleanup(notes); }, {.timeout = 2s});
  routes.get("/left", [] { return std::to_string((heddle::current_deadline() - heddle::now()) / 1s); },
             {.timeout = 5s});
  routes.get("/inner", []() -> task<> { throw heddle::timeout_error(); }, {.timeout = 5s});
  CHECK(get("/slow") == "504 Gateway Timeout");
  CHECK(took == 2s);
  CHECK(notes == strings{"cleaned up"});
  CHECK(get("/left") == "200 5");
  CHECK(get("/inner") == "500 Internal Server Error");
}

TEST_CASE_FIXTURE(app, "a client that goes away cancels its request, unless the route opts out") {
  strings notes;
  const auto slow = [&] { return sleep_noting_cleanup(notes); };
  routes.get("/usual", slow).get("/payment", slow, {.cancel_on_disconnect = false});
  send({.target = "/usual"}, 1s);
  CHECK(took == 1s);
  send({.target = "/payment"}, 1s);
  CHECK(notes == strings{"cleaned up", "slept", "cleaned up"});
}

TEST_CASE_FIXTURE(app, "the context carries the request's id and trace") {
  routes.get("/", [](request& r) {
    const heddle::request_info& info = *heddle::current_request();
    CHECK(r.id() == info.id);
    return info.id + " " + info.trace.trace_id_text() + " " + info.trace.state;
  });
  const std::string parent = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01";
  CHECK(ask("GET", "/",
            {{"x-request-id", "r1"}, {"TraceParent", parent}, {"tracestate", "a=1"}, {"tracestate", "b=2"}}) ==
        "200 r1 4bf92f3577b34da6a3ce929d0e0e4736 a=1,b=2");
  CHECK(ask("GET", "/", {{"traceparent", parent}, {"traceparent", parent}}).find("4bf92f35") == std::string::npos);
  CHECK(get("/") != get("/"));
}

TEST_CASE_FIXTURE(app, "a body read whole has a limit, and one read in pieces has none") {
  routes.post("/whole", [](request& r) { return r.body(); }, {.max_body_size = 3000});
  routes.post("/pieces",
              [](request& r) -> task<std::string> {
                std::size_t total = 0;
                while (const std::size_t size = (co_await r.read()).size()) total += size;
                co_return std::to_string(total);
              },
              {.max_body_size = 3000});
  CHECK(ask("POST", "/whole", {}, std::string(3000, 'a')) == "200 " + std::string(3000, 'a'));
  CHECK(ask("POST", "/whole", {}, std::string(3001, 'a')) == "413 the body is larger than 3000 bytes");
  CHECK(ask("POST", "/pieces", {}, std::string(9000, 'a')) == "200 9000");
}

TEST_CASE_FIXTURE(app, "a stream that fails is a 500 before its first write, and is cut after it") {
  routes.get("/{writes}", [](request& r) {
    response answer = http::stream("text/plain", [&r](http::body_writer& out) -> task<> {
      for (int left = r.param<int>("writes"); left > 0; --left) co_await out.write("ab");
      if (r.query().find("fail")) throw std::runtime_error("broken");
    });
    if (const auto length = r.query().find("length")) answer.headers.set("Content-Length", *length);
    return answer;
  });
  CHECK(get("/0?fail") == "500 Internal Server Error");
  CHECK(get("/0") == "200 ");
  CHECK(ask("HEAD", "/1?fail") == "200 ");
  CHECK(send({.target = "/2?length=4"}).complete);
  for (const char* target : {"/2?fail", "/2?length=5", "/3?length=5"}) {
    const auto got = send({.target = target});
    CHECK(got.body == "abab");
    CHECK_FALSE(got.complete);
  }
  CHECK(logged.size() == 4);
}

TEST_CASE_FIXTURE(app, "a stream's captures end before the scope's objects, and see whether the request failed") {
  struct noting {
    noting(strings& into, const char* called) : notes(into), name(called) {}
    noting(const noting&) = delete;
    noting& operator=(const noting&) = delete;
    ~noting() { notes.push_back(name + (std::uncaught_exceptions() > 0 ? " rolls back" : " commits")); }
    strings& notes;
    std::string name;
  };
  strings notes;
  routes.get("/{how}", [&](request& r) {
    r.scope().make<noting>(notes, "object");
    return http::stream("a/b",
                        [&r, held = std::make_unique<noting>(notes, "capture")](http::body_writer& out) -> task<> {
                          co_await out.write("a");
                          if (r.param("how") == "badly") throw std::runtime_error("broken");
                          co_await heddle::sleep_for(1h);
                        });
  });
  get("/well");
  CHECK(std::exchange(notes, {}) == strings{"capture commits", "object commits"});
  get("/badly");
  CHECK(std::exchange(notes, {}) == strings{"capture rolls back", "object rolls back"});
  send({.target = "/left"}, 1s);
  CHECK(notes == strings{"capture rolls back", "object rolls back"});
}

heddle::flow<http::event> announce(http::event first, strings& notes) {
  co_yield std::move(first);
  co_await sleep_noting_cleanup(notes);
}

TEST_CASE_FIXTURE(app, "events come from a flow, with heartbeats, until the client leaves") {
  strings notes;
  routes.get("/", [&](request& r) {
    return http::events(announce({"a\r\nb\rdata: c\n", r.query().get<std::string>("name"), "7", 2s}, notes));
  });
  int pieces = 0;
  const auto got = send({.target = "/?name=news", .on_piece = [&](std::string_view) { return ++pieces < 3; }});
  CHECK(got.headers.get("Content-Type") == "text/event-stream");
  CHECK(got.body == "event: news\nid: 7\nretry: 2000\ndata: a\ndata: b\ndata: data: c\ndata: \n\n:\n\n:\n\n");
  CHECK(took == 30s);
  CHECK(notes == strings{"cleaned up"});
  CHECK(logged.empty());

  CHECK(send({.target = "/?name=news"}).complete);
  CHECK(took == 1h);
  CHECK(send({.target = "/?name=a%0Adata:forged"}).body.empty());
  CHECK(logged.size() == 1);
}

TEST_CASE_FIXTURE(app, "observers hear of every request, however it ends") {
  strings notes;
  strings lines;
  routes.get("/ok/{id}", says("hello")).get("/bad", []() -> response { throw std::runtime_error("bad"); });
  routes.get("/slow", [&] { return sleep_noting_cleanup(notes); }, {.timeout = 5s});
  routes.on_finish([&](const request& r, const http::summary& how) {
    CHECK(heddle::current_request() != nullptr);
    lines.push_back(std::string(r.route()) + " " + std::to_string(how.status) + " " + std::to_string(how.body_size) +
                    " " + std::to_string(how.duration / 1s) + (how.complete ? "" : " cut"));
  });
  for (const char* target : {"/ok/1", "/bad", "/none", "/slow"}) get(target);
  send({.target = "/slow"}, 1s);
  CHECK(lines == strings{"/ok/{id} 200 5 0", "/bad 500 21 0", " 404 9 0", "/slow 504 15 5", "/slow 499 0 1 cut"});
  CHECK(get("/a#fragment").starts_with("400"));
  CHECK(lines.back().starts_with(" 400 "));
}

}  // namespace
