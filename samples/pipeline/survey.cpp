#include "survey.hpp"

#include <heddle/flow/concurrent.hpp>
#include <heddle/time.hpp>

#include <algorithm>
#include <fstream>
#include <utility>

namespace survey {

namespace fs = std::filesystem;
namespace flows = heddle::flows;

namespace {

heddle::flow<piece> read_file(fs::path path) {
  std::ifstream file(path, std::ios::binary);
  for (bool first = true; file; first = false) {
    piece next{.bytes = std::string(piece_size, '\0'), .starts_file = first};
    file.read(next.bytes.data(), piece_size);
    next.bytes.resize(static_cast<std::size_t>(file.gcount()));
    co_yield std::move(next);
  }
  if (!file.eof()) co_yield piece{.unreadable = true};
}

totals measure(const piece& part) {
  return {.files = part.starts_file ? 1U : 0U,
          .lines = static_cast<std::uint64_t>(std::count(part.bytes.begin(), part.bytes.end(), '\n')),
          .bytes = part.bytes.size(),
          .unreadable = part.unreadable ? 1U : 0U};
}

}  // namespace

heddle::flow<piece> read_tree(fs::path directory) {
  std::error_code error;
  for (fs::directory_iterator entry(directory, error), end; !error && entry != end; entry.increment(error)) {
    // Entries that emit nothing would otherwise keep a timeout waiting.
    co_await heddle::cancellation_point();
    std::error_code vanished;
    const fs::file_status kind = entry->symlink_status(vanished);
    if (fs::is_directory(kind)) co_yield read_tree(entry->path());
    if (fs::is_regular_file(kind)) co_yield read_file(entry->path());
    if (vanished) co_yield piece{.unreadable = true};
  }
  if (error) co_yield piece{.unreadable = true};
}

heddle::flow<totals> measure_each(heddle::flow<piece> pieces) {
  return std::move(pieces) | flows::flow_on(heddle::blocking, read_ahead) |
         flows::map_unordered(workers, heddle::cpu, measure);
}

heddle::task<report> sum_within(heddle::duration limit, heddle::flow<totals> parts) {
  // Only the collector touches this, on the caller's loop, so it needs no lock.
  report result;
  auto add = [&sum = result.so_far](const totals& part) {
    sum.files += part.files;
    sum.lines += part.lines;
    sum.bytes += part.bytes;
    sum.unreadable += part.unreadable;
  };
  try {
    co_await heddle::with_timeout(limit, [&] { return parts.collect(add); });
    result.complete = true;
  } catch (const heddle::timeout_error&) {
    // Both pools have let go of their work by now, and every file is closed.
  }
  co_return result;
}

}  // namespace survey
