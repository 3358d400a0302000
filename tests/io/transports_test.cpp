// Name lookups, UDP, Unix sockets, pipes, signals, and descriptors that others own.

#include "connections.hpp"
#include "scratch_folder.hpp"

#include <heddle/io/pipe.hpp>
#include <heddle/io/readiness.hpp>
#include <heddle/io/resolver.hpp>
#include <heddle/io/signals.hpp>
#include <heddle/io/udp.hpp>
#include <heddle/io/unix_socket.hpp>

#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <vector>

namespace {

using addresses = io::result<std::vector<io::endpoint>>;

heddle::context resolving_to(std::vector<io::endpoint> answer) {
  return io::use_resolver(
      [answer = std::move(answer)](const std::string&, std::uint16_t) { return addresses{answer}; });
}

auto handler_of(int number) {
  struct sigaction found{};
  ::sigaction(number, nullptr, &found);
  return found.sa_handler;
}

/// A pipe as another library would have it: blocking, and not heddle's.
struct foreign_pipe {
  foreign_pipe() { REQUIRE(::pipe(ends.data()) == 0); }
  foreign_pipe(const foreign_pipe&) = delete;
  foreign_pipe& operator=(const foreign_pipe&) = delete;
  ~foreign_pipe() {
    for (const int end : ends) ::close(end);
  }

  std::array<int, 2> ends{};
};

}  // namespace

TEST_CASE("a slow lookup holds up neither another nor a timeout on itself") {
  std::atomic<bool> entered = false;
  std::atomic<bool> released = false;
  const heddle::context names = io::use_resolver([&](const std::string& host, std::uint16_t port) {
    if (host == "slow.test") {
      entered = true;
      released.wait(false);
    }
    return addresses{{io::endpoint::loopback(port)}};
  });
  const test_body body = [&]() -> task<> {
    io::tcp_listener listener(io::endpoint::loopback());
    const std::uint16_t port = listener.local_endpoint().port();
    const test_body slowly = [&]() -> task<> { co_await io::tcp_socket::connect("slow.test", port); };
    co_await heddle::with_scope([&](scope& s) -> task<> {
      s.launch_daemon(slowly);
      while (!entered) co_await heddle::yield();
      const io::tcp_socket quick = co_await io::tcp_socket::connect("quick.test", port);
      CHECK(quick.peer_endpoint() == listener.local_endpoint());
      const bool cut = co_await times_out(1ms, slowly);
      CHECK(cut);
    });
    released = true;
    released.notify_all();
  };
  on_loop([&] { return within(names, body); });
}

TEST_CASE("a numeric address needs no resolver, and a name without addresses is an error") {
  on_loop([] {
    return within(resolving_to({}), []() -> task<> {
      const auto numeric = co_await io::lookup("[::1]", 80);
      CHECK(numeric == std::vector{io::endpoint("::1", 80)});
      const auto missing = co_await io::tcp_socket::connect("nowhere.test", 80).no_throw();
      CHECK(missing.error == io::errc::host_not_found);
    });
  });
  on_loop([] {
    return within(resolving_to({io::endpoint::loopback(80)}), []() -> task<> {
      const auto cut = co_await io::lookup(std::string("good.test\0.bad", 14), 80).no_throw();
      CHECK(cut.error == io::errc::host_not_found);
    });
  });
}

TEST_CASE("the system's resolver is the default") {
  on_loop([]() -> task<> {
    // heddle leaves this short form to the system, which reads it without asking any server.
    const auto found = co_await io::lookup("127.1", 8080);
    CHECK(found == std::vector{io::endpoint::loopback(8080)});
  });
}

TEST_CASE("connecting by name goes past an address that refuses and one that is silent") {
  everywhere([]() -> task<> {
    const connection bound = co_await connect_pair();
    const io::endpoint refusing = bound.client.local_endpoint();
    // A full backlog drops further requests without a word.
    io::tcp_listener silent(io::endpoint::loopback(), {.backlog = 0});
    const io::tcp_socket filler = co_await io::tcp_socket::connect(silent.local_endpoint());
    co_await silent.wait_readable();
    const io::tcp_listener alive(io::endpoint::loopback());

    co_await within(resolving_to({refusing, silent.local_endpoint(), alive.local_endpoint()}), [&]() -> task<> {
      const io::tcp_socket socket = co_await io::tcp_socket::connect("service.test", 1);
      CHECK(socket.peer_endpoint() == alive.local_endpoint());
    });
    co_await within(resolving_to({refusing, refusing}), [&]() -> task<> {
      const auto failed = co_await io::tcp_socket::connect("service.test", 1).no_throw();
      CHECK(failed.error == std::errc::connection_refused);
    });
    co_await within(resolving_to({silent.local_endpoint(), silent.local_endpoint()}), [&]() -> task<> {
      const bool cut = co_await times_out(5ms, []() -> task<> { co_await io::tcp_socket::connect("service.test", 1); });
      CHECK(cut);
    });
  });
}

TEST_CASE("datagrams keep their bounds and name their sender") {
  everywhere([]() -> task<> {
    io::udp_socket receiver(io::endpoint::loopback());
    io::udp_socket sender(io::endpoint::loopback());
    std::array<char, 5> room;
    co_await once_parked([&]() -> task<> { co_await receiver.receive(room); }, [](heddle::job& job) { job.cancel(); });
    for (const char* text : {"one", "", "too long", "fifth"}) co_await sender.send_to(text, receiver.local_endpoint());

    for (const std::string_view expected : {"one", "", "too l", "fifth"}) {
      const auto got = co_await receiver.receive(room).no_throw();
      CHECK(std::string_view(room.data(), got.value.size) == expected);
      CHECK(got.value.sender == sender.local_endpoint());
      CHECK((got.error == io::errc::datagram_too_large) == (expected == "too l"));
    }
  });
}

TEST_CASE("an IPv6 socket answers an IPv4 sender") {
  auto opened = io::udp_socket::open({"::ffff:127.0.0.1", 0});
  if (opened.error == std::errc::address_family_not_supported) return;
  on_loop([&]() -> task<> {
    io::udp_socket& server = opened.value;
    io::udp_socket client(io::endpoint::loopback());
    std::array<char, 8> room;
    co_await client.send_to("ask", server.local_endpoint());
    const io::datagram question = co_await server.receive(room);
    co_await server.send_to("answer", question.sender);
    const io::datagram answer = co_await client.receive(room);
    CHECK(answer.size == 6);
  });
}

TEST_CASE("a connected UDP socket hears that nothing takes its datagrams") {
  on_loop([]() -> task<> {
    io::udp_socket aloof(io::endpoint::loopback());
    CHECK(!aloof.connect(aloof.local_endpoint()));
    io::udp_socket sender(io::endpoint::loopback());
    CHECK(!sender.connect(aloof.local_endpoint()));
    std::array<char, 8> room;
    co_await together(
        [&]() -> task<> {
          const auto got = co_await sender.receive(room).no_throw();
          CHECK(got.error == std::errc::connection_refused);
        },
        [&]() -> task<> { co_await sender.send("anyone?"); });
  });
}

TEST_CASE("Unix sockets connect by path and by abstract name, also behind a full backlog") {
  everywhere([]() -> task<> {
    const scratch_folder folder;
    for (const std::string& path : {folder / "socket", '\0' + folder / "abstract"}) {
      io::unix_listener listener(path, 0);
      CHECK(io::unix_listener::open(path).error == std::errc::address_in_use);
      const io::unix_socket first = co_await io::unix_socket::connect(path);
      co_await once_parked(
          [&]() -> task<> {
            io::unix_socket second = co_await io::unix_socket::connect(path);
            co_await second.write_all("second");
          },
          [&](heddle::job&) { CHECK(listener.try_accept()); });
      io::unix_socket accepted = co_await listener.accept();
      const std::string text = co_await read_all(accepted);
      CHECK(text == "second");
    }
    const auto missing = co_await io::unix_socket::connect(folder / "none").no_throw();
    CHECK(missing.error == std::errc::no_such_file_or_directory);
    CHECK(io::unix_listener::open(folder / std::string(108, 'x')).error == std::errc::filename_too_long);
  });
}

TEST_CASE("a pipe and a socket pair carry more than they hold, up to their end") {
  everywhere([]() -> task<> {
    const std::string sent = noise(400'000);
    auto carry = [&](io::byte_stream& from, io::byte_stream& to) {
      return together(
          [&]() -> task<> {
            co_await from.write_all(sent);
            co_await from.shutdown();
          },
          [&]() -> task<> {
            const bool same = co_await read_all(to) == sent;
            CHECK(same);
          });
    };
    io::pipe_ends pipe = io::make_pipe();
    co_await carry(pipe.writer, pipe.reader);
    auto pair = io::unix_socket::pair();
    co_await carry(pair.first, pair.second);
  });
}

TEST_CASE("a write to a pipe whose reader has gone is an error, and SIGPIPE is neither raised nor handled") {
  const auto before = std::signal(SIGPIPE, SIG_DFL);
  everywhere([]() -> task<> {
    io::pipe_ends pipe = io::make_pipe();
    const std::string much(1'000'000, 'x');
    co_await once_parked(
        [&]() -> task<> {
          const auto written = co_await pipe.writer.write_all(much).no_throw();
          CHECK(written.error == std::errc::broken_pipe);
        },
        [&](heddle::job&) { pipe.reader.close(); });
    CHECK(pipe.writer.try_write("x").error == std::errc::broken_pipe);
    sigset_t blocked;
    ::pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
    CHECK(sigismember(&blocked, SIGPIPE) == 0);
  });
  CHECK((std::signal(SIGPIPE, before) == SIG_DFL));
}

TEST_CASE("a signal is kept for every set that names it, and a cancelled wait takes none") {
  everywhere([]() -> task<> {
    io::signal_set both{SIGUSR1, SIGUSR2};
    io::signal_set second{SIGUSR2, SIGUSR2};
    co_await once_parked([&]() -> task<> { co_await both.wait(); },
                         [](heddle::job& waiter) {
                           waiter.cancel();
                           std::raise(SIGUSR1);
                         });
    co_await once_parked(
        [&]() -> task<> {
          const int number = co_await second.wait();
          CHECK(number == SIGUSR2);
        },
        [](heddle::job&) { std::raise(SIGUSR2); });
    for (const int expected : {SIGUSR1, SIGUSR2}) {
      const int number = co_await both.wait();
      CHECK(number == expected);
    }
  });
}

TEST_CASE("a signal's handler is installed only while a set names it") {
  const auto before = std::signal(SIGUSR1, SIG_IGN);
  {
    const io::signal_set outer{SIGUSR1};
    {
      const io::signal_set inner{SIGUSR1};
    }
    CHECK((handler_of(SIGUSR1) != SIG_IGN));
  }
  CHECK((handler_of(SIGUSR1) == SIG_IGN));
  CHECK_THROWS_WITH((io::signal_set{SIGUSR1, SIGKILL}), "heddle: catching signal 9 failed: Invalid argument");
  CHECK_THROWS_AS((io::signal_set{0}), std::system_error);
  CHECK((std::signal(SIGUSR1, before) == SIG_IGN));
}

TEST_CASE("another library's descriptor is ready for as long as anything is unread, and is left as it was") {
  everywhere([]() -> task<> {
    const foreign_pipe pipe;
    const int source = pipe.ends[0];
    io::descriptor_watch watch(source);
    const test_body wait = [&]() -> task<> {
      const io::events found = co_await watch.wait(io::readable_or_writable);
      CHECK(found == io::readable);
    };
    for (int round = 0; round < 2; ++round) {
      co_await once_parked(wait, [&](heddle::job&) { CHECK(::write(pipe.ends[1], "ab", 2) == 2); });
      char letter = 0;
      CHECK(::read(source, &letter, 1) == 1);
      co_await wait();
      CHECK(::read(source, &letter, 1) == 1);
    }
    co_await once_parked(
        [&]() -> task<> {
          const auto stopped = co_await watch.wait(io::readable).no_throw();
          CHECK(stopped.error == io::errc::closed);
        },
        [&](heddle::job&) { watch.stop(); });
    CHECK(::fcntl(source, F_GETFL) == O_RDONLY);
    watch = io::descriptor_watch(source);
    co_await once_parked(wait, [](heddle::job& waiter) { waiter.cancel(); });
  });
}

TEST_CASE("several tasks can wait for one descriptor, and a hang-up or a bad number ends the wait") {
  everywhere([]() -> task<> {
    foreign_pipe pipe;
    const test_body wait = [&]() -> task<> {
      const io::events found = co_await io::wait_ready(pipe.ends[0], io::readable);
      CHECK(found == io::readable);
    };
    co_await once_parked(wait, [](heddle::job& waiter) { waiter.cancel(); });
    co_await together(
        wait, [&] { return once_parked(wait, [&](heddle::job&) { ::close(std::exchange(pipe.ends[1], -1)); }); });
    const auto bad = co_await io::wait_ready(-1, io::writable).no_throw();
    CHECK(bad.error == std::errc::bad_file_descriptor);
  });
}
