// The pipeline sample, over real files and in virtual time.

#include <heddle/dispatchers/testing.hpp>
#include <heddle/flow/concurrent.hpp>
#include <heddle/time.hpp>

#include "survey.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>

using namespace heddle;
using namespace std::chrono_literals;
namespace fs = std::filesystem;

namespace {

/// Three files, one of them of many pieces, and a link that leads in a circle.
struct tree {
  static constexpr std::size_t large = 40 * survey::piece_size + 5;

  tree() {
    std::string name = fs::temp_directory_path() / "heddle-pipeline-XXXXXX";
    REQUIRE(::mkdtemp(name.data()) != nullptr);
    root = name;
    fs::create_directories(root / "a" / "b");
    std::ofstream(root / "short") << "one\ntwo\n";
    std::ofstream(root / "a" / "empty") << "";
    std::ofstream(root / "a" / "b" / "large") << std::string(large, '\n');
    fs::create_directory_symlink(root, root / "a" / "circle");
  }
  tree(const tree&) = delete;
  tree& operator=(const tree&) = delete;
  ~tree() { fs::remove_all(root); }

  fs::path root;
};

task<survey::report> measure_within(duration limit, flow<survey::piece> pieces) {
  return survey::sum_within(limit, survey::measure_each(std::move(pieces)));
}

auto open_descriptors() { return std::distance(fs::directory_iterator("/dev/fd"), fs::directory_iterator()); }

}  // namespace

TEST_CASE_FIXTURE(tree, "the pipeline counts a whole tree under any schedule") {
  testing::explore({.runs = 5}, [&]() -> task<> {
    const survey::report found = co_await measure_within(1h, survey::read_tree(root));
    testing::check(found.complete && found.so_far == survey::totals{3, large + 2, large + 8, 0});
  });
}

TEST_CASE_FIXTURE(tree, "the pipeline counts what it cannot read") {
  const auto found = testing::run([&] { return measure_within(1h, survey::read_tree(root / "missing")); });
  CHECK(found.so_far == survey::totals{.unreadable = 1});
}

TEST_CASE_FIXTURE(tree, "the pipeline stops at its time limit, with its files closed and what it had counted") {
  testing::run([&]() -> task<> {
    const auto before = open_descriptors();
    const auto slow_disk = flows::on_each([](const survey::piece& /*read*/) { return sleep_for(1min); });
    const survey::report found = co_await measure_within(630s, survey::read_tree(root / "a" / "b") | slow_disk);
    CHECK_FALSE(found.complete);
    CHECK(found.so_far.bytes == 10 * survey::piece_size);
    CHECK(testing::elapsed() == 630s);
    CHECK(open_descriptors() == before);
  });
}

TEST_CASE_FIXTURE(tree, "the pipeline reads on the blocking pool, and stays a few pieces ahead of a slow collector") {
  int ahead = 0;
  int furthest = 0;
  const auto reading = flows::on_each([&](const survey::piece& /*read*/) {
    CHECK(current_dispatcher() == &resolve(blocking));
    furthest = std::max(furthest, ++ahead);
  });
  const auto slowly = flows::on_each([&](const survey::totals& /*part*/) {
    --ahead;
    return sleep_for(1s);
  });
  testing::run(
      [&] { return survey::sum_within(1h, survey::measure_each(survey::read_tree(root) | reading) | slowly); });
  // One more piece is in the hands of each of the reader, the launcher and the collector.
  CHECK(furthest > survey::read_ahead);
  CHECK(furthest <= survey::read_ahead + survey::workers + 3);
}
