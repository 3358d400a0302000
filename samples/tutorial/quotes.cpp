#include "quotes.hpp"

#include <algorithm>
#include <optional>
#include <stdexcept>

namespace http = heddle::http;
using namespace std::chrono_literals;

namespace {

heddle::task<int> ask(const supplier& shop, const std::string& item) {
  co_await heddle::sleep_for(shop.delay);
  if (shop.price == 0) throw std::runtime_error(shop.name + " has no " + item);
  co_return shop.price;
}

heddle::task<std::optional<int>> ask_briefly(const supplier& shop, const std::string& item) {
  try {
    co_return co_await heddle::with_timeout(1s, [&] { return ask(shop, item); });
  } catch (const std::runtime_error&) {  // out of stock, or heddle::timeout_error
    co_return std::nullopt;
  }
}

int with_tax(int price) { return price + price / 5; }

}  // namespace

heddle::task<int> best_price(const std::vector<supplier>& suppliers, std::string item) {
  auto offers = co_await heddle::when_all(suppliers, [&](const supplier& shop) { return ask_briefly(shop, item); });
  std::erase(offers, std::nullopt);
  if (offers.empty()) throw http::not_found("nobody sells that");
  const int lowest = std::min_element(offers.begin(), offers.end())->value_or(0);
  co_return co_await heddle::with_context(heddle::cpu, [lowest] { return with_tax(lowest); });
}

http::router make_routes(std::vector<supplier> suppliers) {
  http::router routes;
  routes.get("/price/{item}", [shops = std::move(suppliers)](http::request& request) -> heddle::task<std::string> {
    co_return std::to_string(co_await best_price(shops, request.param<std::string>("item")));
  });
  return routes;
}
