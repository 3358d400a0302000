#include <heddle/http/router.hpp>

#include <mutex>
#include <set>
#include <stdexcept>

#include "route_table.hpp"

namespace heddle::http {

namespace {

/// A request's context may be carried beyond its server's end, and copying the name would cost every request.
std::string_view keep_for_good(std::string text) {
  static constinit std::mutex mutex;
  static auto* const kept = new std::set<std::string>;
  const std::lock_guard held(mutex);
  return *kept->insert(std::move(text)).first;
}

}  // namespace

void detail::route_table::add(route added) {
  added.parameter_names = trie.add(added.method, added.pattern, routes.size());
  if (added.method != route_trie::any_method) methods.set(added.method);
  const bool any = added.method == route_trie::any_method;
  added.task_name = keep_for_good((any ? "" : std::string(method_names.at(added.method)) + " ") + added.pattern);
  routes.push_back(std::move(added));
}

response detail::answer_without_route(method_id method, method_set allowed) {
  if (allowed.none()) return text("Not Found", 404);
  if (allowed[get_method]) allowed.set(head_method);
  allowed.set(options_method);
  std::string list;
  for (method_id id = 0; id < unknown_method; ++id) {
    if (allowed[id]) list.append(list.empty() ? "" : ", ").append(method_names.at(id));
  }
  response answer = method == options_method ? response{.status = 204} : text("Method Not Allowed", 405);
  answer.headers.add("Allow", list);
  return answer;
}

router::router() : table_(std::make_unique<detail::route_table>()) {}
router::router(router&& other) noexcept = default;
router& router::operator=(router&& other) noexcept = default;
router::~router() = default;

router& router::add(std::string_view method, std::string_view pattern, handler fn, route_options options) {
  const detail::method_id id = detail::find_method(method);
  if (id == detail::unknown_method) {
    throw std::invalid_argument("heddle: \"" + std::string(method) +
                                "\" is not a method that the server takes: give a standard one, in capitals");
  }
  table_->add({id, std::string(pattern), std::move(fn), options});
  return *this;
}

router& router::get(std::string_view pattern, handler fn, route_options options) {
  return add("GET", pattern, std::move(fn), options);
}

router& router::post(std::string_view pattern, handler fn, route_options options) {
  return add("POST", pattern, std::move(fn), options);
}

router& router::put(std::string_view pattern, handler fn, route_options options) {
  return add("PUT", pattern, std::move(fn), options);
}

router& router::patch(std::string_view pattern, handler fn, route_options options) {
  return add("PATCH", pattern, std::move(fn), options);
}

router& router::del(std::string_view pattern, handler fn, route_options options) {
  return add("DELETE", pattern, std::move(fn), options);
}

router& router::any(std::string_view pattern, handler fn, route_options options) {
  table_->add({detail::route_trie::any_method, std::string(pattern), std::move(fn), options});
  return *this;
}

router& router::use(middleware around) {
  table_->wrappers.push_back(std::move(around));
  return *this;
}

router& router::mount(std::string_view prefix, router inner) {
  if (prefix.ends_with('/')) prefix.remove_suffix(1);
  // Shared, so that a middleware with state is still one object, however many routes it wraps.
  const auto wrappers = std::make_shared<const std::vector<middleware>>(std::move(inner.table_->wrappers));
  const auto observers = std::make_shared<const std::vector<detail::observer>>(std::move(inner.table_->observers));
  for (detail::route& each : inner.table_->routes) {
    each.pattern.insert(0, prefix);
    if (!wrappers->empty()) {
      each.answer = [wrappers, last = std::move(each.answer)](request& incoming) {
        return next(*wrappers, last, incoming)();
      };
    }
    for (const detail::observer& observe : *observers) {
      each.observers.emplace_back(
          [observers, &observe](const request& ended, const summary& how) { observe(ended, how); });
    }
    table_->add(std::move(each));
  }
  return *this;
}

router& router::on_finish(std::function<void(const request&, const summary&)> observer) {
  table_->observers.push_back(std::move(observer));
  return *this;
}

}  // namespace heddle::http
