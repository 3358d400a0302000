#include "connections.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <unistd.h>

#include <atomic>
#include <stdexcept>
#include <vector>

namespace {

/// Blocks the thread, and with it the poller, until the system has all of `events` ready.
void await_system(const io::descriptor& socket, short events) {
  pollfd asked{socket.native_handle(), events, 0};
  while ((asked.revents & events) != events) REQUIRE(::poll(&asked, 1, -1) == 1);
}

class no_descriptors_left {
 public:
  no_descriptors_left() {
    ::getrlimit(RLIMIT_NOFILE, &before_);
    const rlimit none{0, before_.rlim_max};
    REQUIRE(::setrlimit(RLIMIT_NOFILE, &none) == 0);
  }
  no_descriptors_left(const no_descriptors_left&) = delete;
  no_descriptors_left& operator=(const no_descriptors_left&) = delete;
  ~no_descriptors_left() { ::setrlimit(RLIMIT_NOFILE, &before_); }

 private:
  rlimit before_{};
};

bool has_ipv6() { return static_cast<bool>(io::tcp_listener::open({"::1", 0})); }

task<> rally(io::tcp_socket& socket, int rounds, bool serves) {
  std::array<char, 1> ball{'o'};
  for (int round = 0; round < rounds; ++round) {
    if (serves) co_await socket.write_all(ball);
    const std::size_t count = co_await socket.read_some(ball);
    REQUIRE(count == 1);
    if (!serves) co_await socket.write_all(ball);
  }
}

}  // namespace

TEST_CASE("an address is read and written in its usual spellings") {
  CHECK(io::endpoint("127.0.0.1", 80).to_string() == "127.0.0.1:80");
  CHECK(io::endpoint("[::1]", 80) == io::endpoint("0:0:0:0:0:0:0:1", 80));
  CHECK(io::endpoint("::1", 80).to_string() == "[::1]:80");
  CHECK(io::endpoint("fe80::1%lo", 0) == io::endpoint(io::endpoint("fe80::1%lo", 0).address(), 0));
  for (const char* wrong : {"", "localhost", "1.2.3", "1.2.3.256", "[1.2.3.4]", "::1%", "::1%no-such", "1.2.3.4:80"}) {
    CHECK(!io::endpoint::parse(wrong, 1));
  }
  CHECK(!io::endpoint::parse(std::string_view("127.0.0.1\0x", 11), 1));
  CHECK_THROWS_AS(io::endpoint("localhost", 1), std::invalid_argument);
}

TEST_CASE("bytes come from any range, and a literal's final zero is left out") {
  char room[4] = {'a', 0, 'b', 0};
  const char* const text = "abc";
  CHECK(io::bytes("a\0b").size() == 3);
  CHECK(io::bytes(room).size() == 4);
  CHECK(io::bytes(text).size() == 3);
  CHECK(io::bytes(std::vector<std::byte>(5)).size() == 5);
  CHECK(io::buffer(room).size() == 4);
  static_assert(!std::is_convertible_v<const std::string&, io::buffer>);
}

TEST_CASE("a connection carries bytes both ways, and goes on in one after the other is shut") {
  everywhere([]() -> task<> {
    for (const char* address : {"127.0.0.1", "::1"}) {
      if (address[0] == ':' && !has_ipv6()) continue;
      connection pair = co_await connect_pair({address, 0});
      CHECK(pair.client.local_endpoint() == pair.server.peer_endpoint());
      CHECK(pair.client.peer_endpoint().address() == address);
      co_await pair.client.write_all("pi", "ng");
      co_await pair.client.shutdown();
      const std::string asked = co_await read_all(pair.server);
      co_await pair.server.write_all(asked + "!");
      pair.server.close();
      const std::string answered = co_await read_all(pair.client);
      CHECK(answered == "ping!");
    }
  });
}

TEST_CASE("short reads and writes deliver every byte in order, in both directions at once") {
  everywhere([]() -> task<> {
    connection pair = co_await connect_pair();
    const std::string head = noise(100'001, 1);
    const std::string tail = noise(200'003, 2);
    auto talk = [&](io::tcp_socket& socket, std::size_t step) {
      shrink_send_buffer(socket);
      return together(
          [&]() -> task<> {
            co_await socket.write_all(head, tail);
            CHECK(!socket.shutdown_send());
          },
          [&, step]() -> task<> {
            const bool same = co_await read_all(socket, step) == head + tail;
            CHECK(same);
          });
    };
    co_await together([&] { return talk(pair.client, 977); }, [&] { return talk(pair.server, 70'000); });
  });
}

TEST_CASE("a refused connection and a port in use are errors with or without an exception") {
  on_loop([]() -> task<> {
    io::tcp_listener listener(io::endpoint::loopback());
    const io::endpoint place = listener.local_endpoint();
    CHECK(io::tcp_listener::open(place).error == std::errc::address_in_use);
    CHECK_THROWS_AS(io::tcp_listener{place}, std::system_error);
    // The port stays bound, so nobody else can have it, but no longer listens.
    connection pair = co_await connect_pair();
    const io::endpoint deaf = pair.client.local_endpoint();

    const auto refused = co_await io::tcp_socket::connect(deaf).no_throw();
    CHECK(refused.error == std::errc::connection_refused);
    CHECK(!refused.value.is_open());
    std::string message;
    try {
      co_await io::tcp_socket::connect(deaf);
    } catch (const std::system_error& failure) {
      message = failure.what();
    }
    CHECK(message == "heddle: connecting to " + deaf.to_string() + " failed: Connection refused");
  });
}

TEST_CASE("a reset fails a waiting read, and writing afterwards is an error that the process survives") {
  everywhere([]() -> task<> {
    connection pair = co_await connect_pair();
    co_await once_parked(
        [&]() -> task<> {
          std::array<char, 8> room;
          const auto got = co_await pair.client.read_some(room).no_throw();
          CHECK(got.error == std::errc::connection_reset);
        },
        [&](heddle::job&) { pair.server.abort(); });
    const auto plain = co_await pair.client.write_some("x").no_throw();
    CHECK(plain.error == std::errc::broken_pipe);
    const auto gathered = co_await pair.client.write_all("x", "y").no_throw();
    CHECK(gathered.error == std::errc::broken_pipe);
  });
}

TEST_CASE("a cancelled accept ends at once, and the listener still works") {
  everywhere([]() -> task<> {
    io::tcp_listener listener(io::endpoint::loopback());
    co_await once_parked(
        [&]() -> task<> {
          co_await listener.accept();
          FAIL_CHECK("accepted from nobody");
        },
        [](heddle::job& acceptor) { acceptor.cancel(); });
    CHECK(listener.try_accept().would_block());
    const io::tcp_socket client = co_await io::tcp_socket::connect(listener.local_endpoint());
    const io::tcp_socket server = co_await listener.accept();
    CHECK(server.peer_endpoint() == client.local_endpoint());
  });
}

TEST_CASE("no byte is lost or repeated when reads and writes race with cancellation") {
  on_loop([]() -> task<> {
    connection pair = co_await connect_pair();
    shrink_send_buffer(pair.client);
    const std::string sent = noise(300'000);
    std::string received;
    std::string_view unsent = sent;
    std::array<char, 701> room;
    auto harass = [](std::function<bool()> more, test_body step) -> task<> {
      for (unsigned round = 0; more(); ++round) {
        co_await heddle::with_scope([&](scope& s) -> task<> {
          heddle::job victim = s.launch(round % 3 == 0 ? heddle::loop : heddle::cpu, step);
          for (unsigned turn = 0; turn < round % 7; ++turn) co_await heddle::yield();
          if (round % 4 != 0) victim.cancel();
        });
      }
    };
    co_await together(
        [&] {
          return harass(
              [&] { return !unsent.empty(); },
              [&]() -> task<> { unsent.remove_prefix(co_await pair.client.write_some(unsent.substr(0, 499))); });
        },
        [&] {
          return harass([&] { return received.size() < sent.size(); },
                        [&]() -> task<> { received.append(room.data(), co_await pair.server.read_some(room)); });
        });
    CHECK((received == sent));
  });
}

TEST_CASE("no connection is lost when accepts race with cancellation") {
  on_loop([]() -> task<> {
    io::tcp_listener listener(io::endpoint::loopback());
    for (int round = 0; round < 200; ++round) {
      io::tcp_socket client;
      io::tcp_socket server;
      co_await heddle::with_scope([&](scope& s) -> task<> {
        heddle::job acceptor = s.launch(round % 2 == 0 ? heddle::loop : heddle::cpu,
                                        [&]() -> task<> { server = co_await listener.accept(); });
        co_await heddle::yield();
        client = co_await io::tcp_socket::connect(listener.local_endpoint());
        acceptor.cancel();
      });
      if (!server.is_open()) server = co_await listener.accept();
      REQUIRE(server.peer_endpoint() == client.local_endpoint());
    }
  });
}

TEST_CASE("several tasks accept from one listener, on different dispatchers") {
  on_loop([]() -> task<> {
    io::tcp_listener listener(io::endpoint::loopback());
    std::atomic<int> greeted = 0;
    auto greet = [&]() -> task<> {
      while (auto accepted = co_await listener.accept().no_throw()) {
        ++greeted;
        co_await accepted.value.write_all("hi");
      }
    };
    co_await heddle::with_scope([&](scope& s) -> task<> {
      for (const heddle::role where : {heddle::loop, heddle::cpu, heddle::cpu}) s.launch(where, greet);
      s.launch(heddle::runtime::current()->loop_at(1), greet);
      for (int round = 0; round < 100; ++round) {
        io::tcp_socket client = co_await io::tcp_socket::connect(listener.local_endpoint());
        co_await read_all(client);
      }
      listener.close();
    });
    CHECK(greeted == 100);
  });
}

TEST_CASE("a cancelled write_all has written a first part, and nothing after it") {
  in_virtual_time([]() -> task<> {
    connection pair = co_await connect_pair();
    shrink_send_buffer(pair.client);
    const std::string sent = noise(100'000) + std::string(8'000'000, 'x');
    const bool cut = co_await times_out(1s, [&]() -> task<> { co_await pair.client.write_all(sent); });
    CHECK(cut);
    pair.client.close();
    const std::string received = co_await read_all(pair.server);
    CHECK(!received.empty());
    CHECK(received.size() < sent.size());
    CHECK(sent.starts_with(received));
  });
}

TEST_CASE("closing or destroying a socket fails the operations that wait on it") {
  everywhere([]() -> task<> {
    for (const bool destroy : {false, true}) {
      connection pair = co_await connect_pair();
      const int number = pair.client.native_handle();
      co_await once_parked(
          [&]() -> task<> {
            std::array<char, 8> room;
            const auto got = co_await pair.client.read_some(room).no_throw();
            CHECK(got.error == io::errc::closed);
          },
          [&](heddle::job&) { destroy ? void(pair.client = {}) : pair.client.close(); });
      CHECK(::fcntl(number, F_GETFD) == -1);
      CHECK(pair.client.try_write("x").error == io::errc::closed);
      CHECK(pair.client.shutdown_send() == io::errc::closed);
    }
  });
}

TEST_CASE("a socket can be closed from one thread while others read and write it") {
  on_loop([]() -> task<> {
    for (int round = 0; round < 100; ++round) {
      connection pair = co_await connect_pair();
      co_await heddle::with_scope([&](scope& s) -> task<> {
        s.launch(heddle::cpu, [&]() -> task<> {
          io::result<> written;
          while (written) written = co_await pair.client.write_all("chatter").no_throw();
          CHECK(written.error == io::errc::closed);
        });
        s.launch(heddle::runtime::current()->loop_at(1), [&]() -> task<> {
          std::array<char, 3> room;
          io::result<std::size_t> got;
          while (got) got = co_await pair.client.read_some(room).no_throw();
          CHECK(got.error == io::errc::closed);
        });
        for (int turn = 0; turn < round % 5; ++turn) co_await pair.server.write_all(co_await read_text(pair.server));
        pair.client.close();
      });
    }
  });
}

TEST_CASE("a socket follows its task from loop to loop and to the pools") {
  on_loop([]() -> task<> {
    connection pair = co_await connect_pair();
    heddle::runtime& host = *heddle::runtime::current();
    const std::vector<heddle::context> places{heddle::loop, host.loop_at(0), heddle::cpu, host.loop_at(1),
                                              heddle::blocking};
    co_await together([&] { return rally(pair.client, 300, true); },
                      [&]() -> task<> {
                        for (std::size_t hop = 0; hop < 100; ++hop) {
                          co_await within(places[hop % places.size()], [&] { return rally(pair.server, 3, false); });
                        }
                      });
  });
}

TEST_CASE("a socket that was handed over does not need its old loop") {
  on_loop([]() -> task<> {
    connection pair = co_await connect_pair();
    co_await together([&] { return rally(pair.client, 3, true); }, [&] { return rally(pair.server, 3, false); });
    std::atomic<bool> finished = false;
    co_await heddle::with_scope([&](scope& s) {
      s.launch(heddle::runtime::current()->loop_at(1), [&]() -> task<> {
        co_await together([&] { return rally(pair.client, 3, true); }, [&] { return rally(pair.server, 3, false); });
        finished = true;
        finished.notify_one();
      });
      finished.wait(false);
    });
  });
}

TEST_CASE("a socket outlives its runtime, and works in the next") {
  connection pair = heddle::run([] { return connect_pair(); });
  for (int round = 0; round < 3; ++round) {
    on_loop([&] {
      return together([&] { return rally(pair.server, 2, false); }, [&] { return rally(pair.client, 2, true); });
    });
  }
  const int number = pair.client.release();
  CHECK(!pair.client.is_open());
  pair.client = io::tcp_socket(number);
  on_loop([&] {
    return together([&] { return rally(pair.client, 2, false); }, [&] { return rally(pair.server, 2, true); });
  });
}

TEST_CASE("a short read does not hide an end or more data that came with the same edge") {
  for (const bool urgent : {false, true}) {
    on_loop([&]() -> task<> {
      connection pair = co_await connect_pair();
      co_await once_parked(
          [&]() -> task<> {
            const std::string first = co_await read_text(pair.server);
            const std::string second = co_await read_text(pair.server);
            CHECK(first == "one");
            CHECK(second == (urgent ? "two" : ""));
          },
          [&](heddle::job&) {
            CHECK(pair.client.try_write("one"));
            if (!urgent) {
              pair.client.close();
              return await_system(pair.server, POLLRDHUP);
            }
            CHECK(::send(pair.client.native_handle(), "!", 1, MSG_OOB) == 1);
            CHECK(pair.client.try_write("two"));
            await_system(pair.server, POLLPRI);
          });
    });
  }
}

TEST_CASE("wait_readable takes no data, waits once the socket is emptied, and can be interrupted") {
  in_virtual_time([]() -> task<> {
    connection pair = co_await connect_pair();
    const test_body wait = [&]() -> task<> { co_await pair.server.wait_readable(); };
    std::array<char, 8> room;
    co_await once_parked(wait, [&](heddle::job&) { CHECK(pair.client.try_write("abc")); });
    CHECK(pair.server.try_read(room).value == 3);
    const bool waited = co_await times_out(1h, wait);
    CHECK(waited);
    co_await once_parked(wait, [&](heddle::job&) { pair.server.interrupt_read(); });
    CHECK(pair.server.try_read(room).would_block());
  });
}

TEST_CASE("the peer's end is seen behind unread data, and its reset after that") {
  on_loop([]() -> task<> {
    connection pair = co_await connect_pair();
    co_await pair.client.write_all("unread");
    co_await once_parked([&]() -> task<> { co_await pair.server.wait_peer_closed(); },
                         [&](heddle::job&) { pair.client.close(); });
    const std::string kept = co_await read_all(pair.server);
    CHECK(kept == "unread");
    co_await once_parked([&]() -> task<> { co_await pair.server.wait_error(); },
                         [&](heddle::job&) { CHECK(pair.server.try_write("H")); });
  });
}

TEST_CASE("with no descriptor left, accept and connect fail, and the waiting connection is served afterwards") {
  on_loop([]() -> task<> {
    io::tcp_listener listener(io::endpoint::loopback());
    const io::tcp_socket client = co_await io::tcp_socket::connect(listener.local_endpoint());
    {
      const no_descriptors_left shortage;
      const auto accepted = co_await listener.accept().no_throw();
      CHECK(accepted.error == std::errc::too_many_files_open);
      const auto connected = co_await io::tcp_socket::connect(listener.local_endpoint()).no_throw();
      CHECK(connected.error == std::errc::too_many_files_open);
    }
    const io::tcp_socket server = co_await listener.accept();
    CHECK(server.peer_endpoint() == client.local_endpoint());
  });
}

TEST_CASE("with no descriptor left for a poller, a wait fails, and works afterwards") {
  connection pair = heddle::run([] { return connect_pair(); });
  on_loop([&]() -> task<> {
    {
      const no_descriptors_left shortage;
      const auto waited = co_await pair.server.wait_readable().no_throw();
      CHECK(waited.error.value() == EMFILE);
    }
    co_await together([&] { return rally(pair.server, 2, false); }, [&] { return rally(pair.client, 2, true); });
  });
}

TEST_CASE("a listener on :: takes IPv4 too, unless told not to") {
  if (!has_ipv6()) return;
  on_loop([]() -> task<> {
    // The mapped loopback address shows the same, without listening beyond this machine.
    const io::endpoint mapped("::ffff:127.0.0.1", 0);
    CHECK(!io::tcp_listener::open(mapped, {.v6_only = true}));
    const connection pair = co_await connect_pair(mapped);
    CHECK(pair.server.peer_endpoint() == pair.client.local_endpoint());
    CHECK(pair.server.peer_endpoint().address() == "127.0.0.1");
  });
}

TEST_CASE("listeners can share a port") {
  const io::tcp_listener first(io::endpoint::loopback(), {.reuse_port = true});
  CHECK(io::tcp_listener::open(first.local_endpoint(), {.reuse_port = true}));
}

TEST_CASE("a task whose socket is always ready lets other jobs run") {
  on_loop([]() -> task<> {
    connection pair = co_await connect_pair();
    co_await pair.client.shutdown();
    bool stop = false;
    co_await together(
        [&]() -> task<> {
          co_await pair.server.wait_peer_closed();
          std::array<char, 8> room;
          while (!stop) co_await pair.server.read_some(room);
        },
        [&]() -> task<> {
          co_await pair.server.wait_peer_closed();
          stop = true;
        });
    CHECK(stop);
  });
}

TEST_CASE("operations can be given to timeouts and races as they are") {
  in_virtual_time([]() -> task<> {
    connection pair = co_await connect_pair();
    std::array<char, 8> room;
    const auto slept = co_await heddle::when_any(pair.server.read_some(room), heddle::sleep_for(1s));
    CHECK(!std::get<0>(slept));
    co_await heddle::with_timeout(1s, [&] { return pair.client.write_all("abc"); });
    co_await heddle::when_all(pair.client.shutdown(), pair.server.wait_peer_closed());
    const auto got = co_await heddle::with_timeout(1s, [&] { return pair.server.read_some(room).no_throw(); });
    CHECK(got.value == 3);
  });
}

TEST_CASE("sockets work on a limited view of the pool") {
  on_loop([]() -> task<> {
    connection pair = co_await connect_pair();
    heddle::limited one_at_a_time(heddle::cpu, 1);
    co_await within(one_at_a_time, [&] {
      return together([&] { return rally(pair.client, 50, true); }, [&] { return rally(pair.server, 50, false); });
    });
  });
}

TEST_CASE("more sockets than one batch of events holds can become ready at once") {
  on_loop([]() -> task<> {
    std::vector<connection> pairs(300);
    for (connection& pair : pairs) pair = co_await connect_pair();
    std::size_t heard = 0;
    co_await heddle::with_scope([&](scope& s) {
      for (connection& pair : pairs) {
        s.launch_inline([&]() -> task<> { heard += (co_await read_text(pair.server)).size(); });
      }
      for (connection& pair : pairs) CHECK(pair.client.try_write("x"));
    });
    CHECK(heard == pairs.size());
  });
}
