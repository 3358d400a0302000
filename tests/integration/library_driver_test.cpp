#include <heddle/io/library_driver.hpp>

#include "checks.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <system_error>

namespace io = heddle::io;

namespace {

/// A library's socket, and the other end.
struct socket_pair {
  socket_pair() { REQUIRE(::socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) == 0); }
  ~socket_pair() {
    for (const int end : ends) ::close(end);
  }
  [[nodiscard]] int fd() const { return ends[0]; }
  void arrive(std::string_view text) const { REQUIRE(::write(ends[1], text.data(), text.size()) > 0); }

  std::array<int, 2> ends{};
};

char read_one(int fd) {
  char byte = 0;
  CHECK(::recv(fd, &byte, 1, MSG_DONTWAIT) == 1);
  return byte;
}

/// Time jumps only when the loop is idle, so a timer that expires shows that nothing else was left to report.
void in_virtual_time(const step& body) {
  heddle::virtual_clock clock;
  heddle::run({.clock = &clock}, body);
}

}  // namespace

TEST_CASE("a descriptor is reported for as long as it is ready, and is left open and unchanged") {
  const socket_pair link;
  const int flags = ::fcntl(link.fd(), F_GETFL);
  std::string got;
  in_virtual_time([&]() -> task<> {
    io::library_driver driver([&](int fd, io::events) { got += read_one(fd); }, [&] { driver.stop(); });
    driver.watch(link.fd(), io::readable);
    driver.set_timer(1h);
    link.arrive("abc");
    co_await driver.run();
  });
  CHECK(got == "abc");
  CHECK(::fcntl(link.fd(), F_GETFL) == flags);
}

TEST_CASE("what is no longer wanted is not reported, until it is wanted again") {
  const socket_pair link;
  std::string story;
  in_virtual_time([&]() -> task<> {
    io::library_driver driver([&](int fd, io::events found) {
      story += found.read ? read_one(fd) : 'W';
      driver.watch_write(fd, false);
    });
    co_await cancelled_after([&] { return driver.run(); },
                             [&]() -> task<> {
                               driver.watch(link.fd(), io::readable_or_writable);
                               co_await heddle::sleep_for(1s);
                               driver.watch_read(link.fd(), false);
                               link.arrive("a");
                               co_await heddle::sleep_for(1s);
                               story += '|';
                               driver.watch_read(link.fd(), true);
                               co_await heddle::sleep_for(1s);
                             });
  });
  CHECK(story == "W|a");
}

TEST_CASE("a number that is forgotten and closed in a handler can be watched again at once") {
  std::optional<socket_pair> link(std::in_place);
  std::string got;
  in_virtual_time([&]() -> task<> {
    io::library_driver driver(
        [&](int fd, io::events) {
          got += read_one(fd);
          if (got != "a") return;
          driver.forget(fd);
          link.emplace();
          CHECK(link->fd() == fd);
          driver.watch(fd, io::readable);
        },
        [&] { driver.stop(); });
    driver.watch(link->fd(), io::readable);
    driver.set_timer(3s);
    co_await together([&] { return driver.run(); },
                      [&]() -> task<> {
                        for (const char* text : {"ax", "b"}) {
                          co_await heddle::sleep_for(1s);
                          link->arrive(text);
                        }
                      });
  });
  CHECK(got == "ab");
}

TEST_CASE("only the timer's last setting counts, and it never expires inside the call") {
  in_virtual_time([]() -> task<> {
    std::vector<heddle::duration> expiries;
    io::library_driver driver({}, [&] { expiries.push_back(heddle::now().time_since_epoch()); });
    co_await cancelled_after([&] { return driver.run(); },
                             [&]() -> task<> {
                               co_await heddle::sleep_for(1s);
                               driver.set_timer(0s);
                               CHECK(expiries.empty());
                               co_await heddle::sleep_for(1s);
                               driver.set_timer(1s);
                               driver.set_timer(3s);
                               co_await heddle::sleep_for(8s);
                               // Both are due in the same turn, and this task is first.
                               driver.set_timer(1s);
                               co_await heddle::sleep_for(1s);
                               driver.clear_timer();
                               co_await heddle::sleep_for(1h);
                             });
    CHECK(expiries == std::vector<heddle::duration>{1s, 5s});
  });
}

TEST_CASE("run throws a handler's failure, and refuses a bad descriptor and a pool") {
  on_loop([]() -> task<> {
    io::library_driver failing({}, [] { throw std::domain_error("from the library"); });
    failing.set_timer(0s);
    co_await failure_of<std::domain_error>(failing.run());

    io::library_driver closed([](int, io::events) {});
    closed.watch(1'000'000, io::readable);
    CHECK((co_await failure_of<std::system_error>(closed.run())).code() == std::errc::bad_file_descriptor);

    io::library_driver misplaced({});
    co_await failure_of<std::logic_error>(within(heddle::cpu, [&] { return misplaced.run(); }));
  });
}
