#include "quotes.hpp"

#include <heddle/dispatchers/testing.hpp>
#include <heddle/http/test_client.hpp>

#include <doctest/doctest.h>

using namespace std::chrono_literals;

TEST_CASE("the best price comes within a second, however slow a supplier is") {
  const heddle::http::test_client client(make_routes({{"acme", 30ms, 120}, {"bolt", 80ms, 100}, {"crate", 1h, 10}}));
  heddle::testing::run([&]() -> heddle::task<> {
    const auto response = co_await client.get("/price/tea");
    CHECK(response.body == "120");
    CHECK(heddle::testing::elapsed() == 1s);
  });
}

TEST_CASE("an item that nobody has is a 404") {
  const heddle::http::test_client client(make_routes({{"acme", 30ms}}));
  CHECK(heddle::testing::run([&] { return client.get("/price/tea"); }).status == 404);
}

TEST_CASE("asking for a price can be cancelled at any point") {
  const std::vector<supplier> shops{{"acme", 30ms, 120}, {"crate", 1h, 10}};
  CHECK(heddle::testing::inject_cancellation([&] { return best_price(shops, "tea"); }) > 0);
}
