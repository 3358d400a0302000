#pragma once

#include <heddle/heddle.hpp>
#include <heddle/http/router.hpp>

#include <chrono>
#include <string>
#include <vector>

/// Stands in for a remote shop that answers after a delay. One with no price is out of stock.
struct supplier {
  std::string name;
  std::chrono::milliseconds delay;
  int price = 0;
};

/// The lowest price that any supplier gives within a second. Throws `http::not_found` if none does.
heddle::task<int> best_price(const std::vector<supplier>& suppliers, std::string item);

heddle::http::router make_routes(std::vector<supplier> suppliers);
