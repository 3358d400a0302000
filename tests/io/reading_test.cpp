// Buffered reading and files.

#include "connections.hpp"
#include "scratch_folder.hpp"

#include <heddle/io/buffered_reader.hpp>
#include <heddle/io/file.hpp>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <optional>

namespace {

/// Gives its text, and takes what is written, in short pieces of random size. Then it ends, or fails.
class dribble final : public io::byte_stream {
 public:
  dribble(std::string text, std::size_t largest, std::error_code ending = {})
      : text_(std::move(text)), largest_(largest), ending_(ending) {}

  std::string written;
  std::size_t given = 0;

 private:
  std::size_t piece(std::size_t wanted) { return std::min(wanted, 1 + random_() % largest_); }

  task<io::result<std::size_t>> read_bytes(io::buffer room) override {
    if (room.empty()) FAIL_CHECK("a read with no room would look like the end");
    if (given == text_.size()) co_return {0, ending_};
    const std::size_t count = text_.copy(room.data(), piece(room.size()), given);
    given += count;
    co_return {count};
  }
  task<io::result<std::size_t>> write_bytes(io::bytes data) override {
    const std::size_t count = piece(data.size());
    written += data.substr(0, count);
    co_return {count};
  }
  task<io::result<>> end_output() override { co_return {}; }

  std::string text_;
  std::size_t largest_;
  std::error_code ending_;
  std::minstd_rand random_{7};
};

/// The lines of `text` joined by `|`, and then the error that ended them, if any.
std::string lines_of(const std::string& text, std::size_t piece, std::size_t limit) {
  return heddle::run([&]() -> task<std::string> {
    dribble source(text, piece);
    io::buffered_reader reader(source);
    std::string told;
    for (;;) {
      const auto line = co_await reader.read_line(limit).no_throw();
      if (!line.value) co_return line.error == io::errc::too_long ? told + "too long" : told;
      told += *line.value + '|';
    }
  });
}

}  // namespace

TEST_CASE("lines end in either way, and their limit is exact, however the input is split") {
  for (const std::size_t piece : {1U, 3U, 1000U}) {
    CHECK(lines_of("a\nbb\r\n\n\r\nc\rd\nlast", piece, 100) == "a|bb|||c\rd|last|");
    CHECK(lines_of("", piece, 100).empty());
    CHECK(lines_of("abc\r\nabc\nabc", piece, 3) == "abc|abc|abc|");
    CHECK(lines_of("abc\nabcd\n", piece, 3) == "abc|too long");
    CHECK(lines_of("abcd", piece, 3) == "too long");
  }
}

TEST_CASE("counted and delimited pieces come out as they went in, however the input is split") {
  on_loop([]() -> task<> {
    const std::vector<std::size_t> sizes{0, 1, 5, 16'383, 16'384, 3, 40'000, 300'000, 2, 12'000, 12'000, 0};
    for (const std::size_t piece : {50U, 5000U, 1'000'000U}) {
      std::string text;
      for (const std::size_t size : sizes) text += noise(size) + std::string(size, '-') + "--end";
      dribble source(text + "rest", piece);
      io::buffered_reader reader(source);
      for (const std::size_t size : sizes) {
        const std::string counted = co_await reader.read_exactly(size);
        const std::optional<std::string> delimited = co_await reader.read_until("--end", size);
        REQUIRE((counted == noise(size)));
        REQUIRE((delimited == std::string(size, '-')));
      }
      std::array<char, 1> room;
      co_await reader.read_some(room);
      const std::string rest = co_await reader.read_to_end(3);
      CHECK(room[0] + rest == "rest");
      const std::optional<std::string> nothing = co_await reader.read_until("--end");
      CHECK(!nothing);
    }
  });
}

TEST_CASE("an early end or a reset is an error that takes nothing from the reader") {
  on_loop([]() -> task<> {
    for (const std::error_code ending : {std::error_code(), std::make_error_code(std::errc::connection_reset)}) {
      const std::error_code expected = ending ? ending : io::errc::unexpected_end;
      dribble source("part", 2, ending);
      io::buffered_reader reader(source);
      const auto counted = co_await reader.read_exactly(std::size_t{1} << 60U).no_throw();
      CHECK(counted.error == expected);
      const auto delimited = co_await reader.read_until(";").no_throw();
      CHECK(delimited.error == expected);
      const auto whole = co_await reader.read_to_end(3).no_throw();
      CHECK(whole.error == io::errc::too_long);
      const auto undelimited = co_await reader.read_until("").no_throw();
      CHECK(undelimited.error == std::errc::invalid_argument);
      CHECK(reader.buffered() == "part");
    }
  });
}

TEST_CASE("input without a delimiter is refused soon after the limit") {
  on_loop([]() -> task<> {
    dribble source(std::string(1'000'000, 'x'), 1'000'000);
    io::buffered_reader reader(source);
    const auto line = co_await reader.read_line().no_throw();
    CHECK(line.error == io::errc::too_long);
    CHECK(source.given <= 2 * io::buffered_reader::default_limit);
  });
}

TEST_CASE("half a line survives a timeout") {
  in_virtual_time([]() -> task<> {
    connection pair = co_await connect_pair();
    io::buffered_reader reader(pair.server);
    co_await pair.client.write_all("first ha");
    const bool cut = co_await times_out(1s, [&]() -> task<> { co_await reader.read_line(); });
    CHECK(cut);
    co_await pair.client.write_all("lf\n");
    const std::optional<std::string> line = co_await reader.read_line();
    CHECK(line.value_or("none") == "first half");
  });
}

TEST_CASE("write_all goes on after short writes") {
  on_loop([]() -> task<> {
    dribble sink("", 3);
    co_await sink.write_all("in many small pieces");
    CHECK(sink.written == "in many small pieces");
  });
}

TEST_CASE("a file is written and read whole, in pieces, and at offsets") {
  everywhere([]() -> task<> {
    const scratch_folder folder;
    const std::string path = folder / "data";
    const std::string contents = noise(50'000) + std::string(2'500'000, 'x');
    co_await io::write_file(path, contents);
    const bool same = co_await io::read_file(path) == contents;
    CHECK(same);

    co_await io::write_file(path, "one\n");
    io::file log = co_await io::file::open(path, io::file_mode::append);
    co_await log.write_all("two\n");
    co_await log.sync();
    co_await log.close();
    const auto late = co_await log.write_some("x").no_throw();
    CHECK(late.error == io::errc::closed);

    io::file both = co_await io::file::open(path, io::file_mode::update);
    co_await both.write_at(1, "NE");
    std::array<char, 16> room;
    const std::size_t count = co_await both.read_at(4, room);
    CHECK(std::string(room.data(), count) == "two\n");
    const std::uint64_t size = co_await both.size();
    CHECK(size == 8);
    io::buffered_reader reader(both);
    const std::optional<std::string> line = co_await reader.read_line();
    CHECK(line.value_or("none") == "oNE");
  });
}

TEST_CASE("a file's errors are told, with its path") {
  on_loop([]() -> task<> {
    const scratch_folder folder;
    const std::string path = folder / "data";
    std::string message;
    try {
      co_await io::file::open(path);
    } catch (const std::system_error& failure) {
      message = failure.what();
    }
    CHECK(message == "heddle: opening " + path + " failed: No such file or directory");
    co_await io::write_file(path, "four");
    const auto again = co_await io::file::open(path, io::file_mode::create_new).no_throw();
    CHECK(again.error == std::errc::file_exists);
    const auto cut_path = co_await io::read_file(path + '\0' + ".txt").no_throw();
    CHECK(cut_path.error == std::errc::invalid_argument);
    const auto of_folder = co_await io::read_file(folder / "").no_throw();
    CHECK(of_folder.error == std::errc::is_a_directory);
    const auto large = co_await io::read_file(path, 3).no_throw();
    CHECK(large.error == io::errc::too_long);
    const auto endless = co_await io::read_file("/dev/zero", 100'000).no_throw();
    CHECK(endless.error == io::errc::too_long);
    const auto full = co_await io::write_file("/dev/full", "x").no_throw();
    CHECK(full.error == std::errc::no_space_on_device);
  });
}

TEST_CASE("a file that blocks holds up no loop, and a read under way delivers its bytes though cancelled") {
  on_loop([]() -> task<> {
    const scratch_folder folder;
    const std::string path = folder / "fifo";
    REQUIRE(::mkfifo(path.c_str(), 0600) == 0);
    io::file source;
    io::file sink;
    // Neither open returns until the other has begun.
    co_await together([&]() -> task<> { source = co_await io::file::open(path); },
                      [&]() -> task<> { sink = co_await io::file::open(path, io::file_mode::write); });
    std::string got;
    co_await heddle::with_scope([&](scope& s) -> task<> {
      heddle::job reader = s.launch([&]() -> task<> { got = co_await read_text(source); });
      co_await sink.size();
      reader.cancel();
      co_await sink.write_all("kept");
    });
    if (got.empty()) got = co_await read_text(source);
    CHECK(got == "kept");

    co_await source.close();
    const auto unheard = co_await sink.write_some("x").no_throw();
    CHECK(unheard.error == std::errc::broken_pipe);
  });
}

TEST_CASE("a cancelled task does not touch a file") {
  everywhere([]() -> task<> {
    const scratch_folder folder;
    heddle::block region;
    region.cancel();
    const auto ended = co_await region.run([&]() -> task<> { co_await io::write_file(folder / "data", "x"); });
    CHECK(ended.cancelled());
    CHECK(::access((folder / "data").c_str(), F_OK) == -1);
  });
}
