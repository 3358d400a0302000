// A user's program, which the packaging tests build outside the checkout. It prints "answered" if all went well.
#include <chrono>
#include <cstdio>
#include <string>
#include <thread>

#include <heddle/heddle.hpp>

using namespace std::chrono_literals;

namespace {

heddle::task<std::string> answer() {
  const auto home = std::this_thread::get_id();
  auto stem = co_await heddle::with_context(heddle::blocking, [] { return std::string("answer"); });
  auto word = co_await heddle::with_context(heddle::cpu, [&] { return stem + "ed"; });
  co_await heddle::with_scope([](heddle::scope& s) { s.launch([] { return heddle::sleep_for(1h); }).cancel(); });
  co_return std::this_thread::get_id() == home ? word : "resumed on another thread";
}

}  // namespace

int main() {
  std::puts(heddle::run([] { return heddle::with_timeout(60s, answer); }).c_str());
}
