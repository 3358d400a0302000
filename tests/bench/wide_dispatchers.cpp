// What the pools cost, beyond the scheduler suite.

#include <heddle/heddle.hpp>

#include "harness.hpp"

namespace {

using heddle::task;

double blocking_hop() {
  return bench::ns_per_operation([](std::int64_t n) {
    heddle::run([n]() -> task<> {
      std::int64_t sum = 0;
      for (std::int64_t i = 0; i != n; ++i) sum += co_await heddle::with_context(heddle::blocking, [i] { return i; });
      bench::verify(sum == bench::sum_below(n), "sum");
    });
  });
}

}  // namespace

int main(int argc, char** argv) { return bench::run(argc, argv, {{"blocking_hop", "ns", blocking_hop}}); }
