#include "story.hpp"

namespace {

std::string warnings_of(const std::function<task<>()>& body) {
  const captured_log log;
  heddle::run([&] { return heddle::with_context(heddle::named("parent"), body); });
  return log.text();
}

}  // namespace

TEST_CASE("a body that ends while a child points into its frame is named, along with the child") {
  const std::string warnings = warnings_of([] {
    return heddle::with_scope([](scope& s) -> task<> {
      int local = 0;
      s.launch(heddle::named("borrower"), [](int* /*never followed*/) -> task<> { co_await sleep_for(1ms); }, &local);
      co_await heddle::yield();
    });
  });
  CHECK(warnings.find("scope in parent has ended, while its child borrower holds a pointer") != std::string::npos);
}

TEST_CASE("nothing is said of children that were joined, or that borrow what outlives the scope") {
  CHECK(warnings_of([]() -> task<> {
          int outer = 0;
          co_await heddle::with_scope([&](scope& s) -> task<> {
            int local = 0;
            co_await s.launch([&local] { ++local; }).join();
            s.launch([&outer, &s, &made = s.make<int>(local)] { outer = s.make<int>(made); });
          });
        }).empty());
}
