// Sockets, TLS and files. Both ends of a connection are in this process, on one loop unless a row says otherwise.

#include "harness.hpp"

#include <heddle/heddle.hpp>
#include <heddle/io/buffered_reader.hpp>
#include <heddle/io/file.hpp>
#include <heddle/io/tcp.hpp>
#include <heddle/io/tls.hpp>
#include <heddle/io/unix_socket.hpp>

#include "../io/certificates.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <thread>

namespace {

namespace io = heddle::io;
using heddle::scope;
using heddle::task;
using std::chrono::steady_clock;

constexpr std::size_t mebibyte = std::size_t{1} << 20U;

template <class Stream>
struct ends {
  Stream client;
  Stream server;
};

task<ends<io::tcp_socket>> connect_to(io::tcp_listener& listener) {
  io::tcp_socket client = co_await io::tcp_socket::connect(listener.local_endpoint());
  io::tcp_socket server = co_await listener.accept();
  co_return {std::move(client), std::move(server)};
}

ends<io::tcp_socket> plain_pair() {
  io::tcp_listener listener(io::endpoint::loopback());
  return heddle::run([&] { return connect_to(listener); });
}

/// TLS 1.3 with a P-256 certificate, verified.
struct secure_service {
  task<ends<io::tls_stream>> connect() {
    ends<io::tcp_socket> plain = co_await connect_to(listener);
    ends<io::tls_stream> made;
    co_await heddle::when_all(
        [&]() -> task<> { made.client = co_await io::tls_stream::connect(std::move(plain.client), "a.test", client); },
        [&]() -> task<> { made.server = co_await io::tls_stream::accept(std::move(plain.server), server); });
    co_return made;
  }

  authority trusted;
  identity files = trusted.issue("DNS:a.test");
  io::tls_context client = io::tls_context::client({.trusted_file = trusted.file()});
  io::tls_context server = io::tls_context::server({.certificate_file = files.certificate, .key_file = files.key});
  io::tcp_listener listener{io::endpoint::loopback()};
};

ends<io::tls_stream> secure_pair() {
  secure_service service;
  return heddle::run([&] { return service.connect(); });
}

double ns_per_step(const std::function<task<>(std::int64_t)>& work, std::int64_t step) {
  heddle::runtime host;
  return bench::ns_per_operation([&](std::int64_t n) { host.run([&] { return work(n); }); }, step);
}

template <class Stream>
task<> rally(Stream& stream, std::int64_t rounds, bool serves) {
  std::array<char, 1024> room{};
  for (std::int64_t round = 0; round < rounds; ++round) {
    if (serves) co_await stream.write_all({room.data(), 64});
    bench::verify(co_await stream.read_some(room) == 64, "message");
    if (!serves) co_await stream.write_all({room.data(), 64});
  }
}

template <class Stream>
double round_trip(ends<Stream> pair) {
  return ns_per_step(
      [&](std::int64_t n) -> task<> {
        co_await heddle::when_all(rally(pair.client, n, true), rally(pair.server, n, false));
      },
      100);
}

/// The same four system calls with no waiting between them, which nothing can beat.
double round_trip_floor() {
  const ends<io::tcp_socket> pair = plain_pair();
  std::array<char, 1024> room{};
  const auto pass = [&](const io::tcp_socket& from, const io::tcp_socket& to) {
    bench::verify(::send(from.native_handle(), room.data(), 64, 0) == 64, "send");
    while (::recv(to.native_handle(), room.data(), room.size(), 0) != 64) bench::verify(errno == EAGAIN, "recv");
  };
  return bench::ns_per_operation([&](std::int64_t n) {
    for (std::int64_t round = 0; round < n; ++round) {
      pass(pair.client, pair.server);
      pass(pair.server, pair.client);
    }
  });
}

template <class Stream>
double us_per_mebibyte(ends<Stream> pair) {
  const std::string data(mebibyte, 'x');
  std::string room(65536, '\0');
  const auto transfer = [&](std::int64_t n) -> task<> {
    co_await heddle::when_all(
        [&]() -> task<> {
          for (std::int64_t sent = 0; sent < n; ++sent) co_await pair.client.write_all(data);
        },
        [&]() -> task<> {
          for (std::size_t left = static_cast<std::size_t>(n) * mebibyte; left != 0;) {
            const std::size_t count = co_await pair.server.read_some(room);
            bench::verify(count != 0 && room[count - 1] == 'x', "contents");
            left -= count;
          }
        });
  };
  return ns_per_step(transfer, 1) / 1e3;
}

double handshake_us() {
  secure_service service;
  const auto shake = [&](std::int64_t n) -> task<> {
    for (std::int64_t round = 0; round < n; ++round) co_await service.connect();
  };
  return ns_per_step(shake, 1) / 1e3;
}

/// What the process holds for a socket and the task that waits on it, or for a task that waits on a timer.
double parked_bytes(bool on_socket) {
  rlimit files{};
  ::getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &files);
  const auto count = static_cast<int>(std::min<rlim_t>(files.rlim_max - 100, 15'000));
  const auto watch = [](io::unix_socket socket) -> task<> { co_await socket.wait_readable(); };
  const auto sleep = []() -> task<> { co_await heddle::sleep_for(std::chrono::hours(1)); };
  ends<io::tcp_socket> pair = plain_pair();
  return heddle::run({.stall_warning = heddle::duration::max()}, [&] {
    return heddle::with_scope([&](scope& s) -> task<double> {
      co_await heddle::when_all(rally(pair.client, 1, true), rally(pair.server, 1, false));
      const double before = bench::resident_bytes();
      for (int made = 0; made < count; made += 2) {
        auto sockets = io::unix_socket::pair();
        for (io::unix_socket* end : {&sockets.first, &sockets.second}) {
          on_socket ? s.launch_inline(watch, std::move(*end)) : s.launch_inline(sleep);
        }
      }
      const double grown = bench::resident_bytes() - before;
      s.cancel_children();
      co_return grown / count;
    });
  });
}

/// From a client thread's send to the step that has read it, while tasks of 20 us keep every worker busy.
double busy_pool_us(double quantile) {
  constexpr std::size_t samples = 2000;
  ends<io::tcp_socket> pair = plain_pair();
  std::vector<double> delays;
  const auto churn = []() -> task<> {
    for (;;) {
      for (const auto end = steady_clock::now() + std::chrono::microseconds(20); steady_clock::now() < end;) continue;
      co_await heddle::yield();
    }
  };
  const auto serve = [&](scope& s) -> task<> {
    for (std::size_t made = 0; made < 100 * heddle::usable_cpus(); ++made) s.launch_daemon(churn);
    co_await pair.server.write_all("!");
    std::array<char, 64> room{};
    while (co_await pair.server.read_some(room) != 0) {
      steady_clock::time_point sent;
      std::memcpy(&sent, room.data(), sizeof sent);
      delays.push_back(std::chrono::duration<double, std::micro>(steady_clock::now() - sent).count());
      co_await pair.server.write_all("!");
    }
  };
  const std::jthread client([fd = pair.client.release()] {
    ::fcntl(fd, F_SETFL, 0);
    char answer = 0;
    for (std::size_t sample = 0; ::recv(fd, &answer, 1, 0) == 1 && sample < samples; ++sample) {
      std::this_thread::sleep_for(std::chrono::microseconds(100 + sample % 200));
      const steady_clock::time_point now = steady_clock::now();
      bench::verify(::send(fd, &now, sizeof now, 0) == sizeof now, "send");
    }
    ::close(fd);
  });
  heddle::run([&] { return heddle::with_context(heddle::cpu, [&] { return heddle::with_scope(serve); }); });
  bench::verify(delays.size() == samples, "samples");
  std::sort(delays.begin(), delays.end());
  return delays[static_cast<std::size_t>(quantile * samples)];
}

/// 16 MiB in lines of 64 bytes, which the system has cached.
struct text_file {
  static constexpr std::size_t size = 16 * mebibyte;

  text_file() {
    std::string text;
    while (text.size() < size) text += std::string(63, 'x') + '\n';
    heddle::run([&] { return io::write_file(path, text); });
  }

  scratch_folder folder;
  std::string path = folder / "text";
};

double read_4k_ns() {
  const text_file text;
  io::file source = heddle::run([&] { return io::file::open(text.path); });
  std::array<char, 4096> room{};
  const auto read = [&](std::int64_t n) -> task<> {
    for (std::uint64_t at = 0; n-- > 0; at = (at + room.size()) % text.size) {
      bench::verify(co_await source.read_at(at, room) == room.size(), "count");
    }
  };
  return ns_per_step(read, 100);
}

double read_whole_ms(bool directly) {
  const text_file text;
  const auto read = [&](std::int64_t n) -> task<> {
    while (n-- > 0) {
      std::string contents;
      if (directly) {
        contents.resize(text.size);
        std::ifstream(text.path).read(contents.data(), text.size);
      } else {
        contents = co_await io::read_file(text.path);
      }
      bench::verify(contents.size() == text.size && contents.back() == '\n', "contents");
    }
  };
  return ns_per_step(read, 1) / 1e6;
}

double read_line_ns(bool directly) {
  constexpr std::size_t lines = text_file::size / 64;
  const text_file text;
  const auto read = [&](std::int64_t n) -> task<> {
    while (n-- > 0) {
      std::size_t letters = 0;
      if (directly) {
        std::ifstream source(text.path);
        for (std::string line; std::getline(source, line);) letters += line.size();
      } else {
        io::file source = co_await io::file::open(text.path);
        io::buffered_reader reader(source);
        while (const auto line = co_await reader.read_line()) letters += line->size();
      }
      bench::verify(letters == 63 * lines, "lines");
    }
  };
  return ns_per_step(read, 1) / lines;
}

}  // namespace

int main(int argc, char** argv) {
  return bench::run(argc, argv,
                    {{"task_parked_on_socket", "bytes", [] { return parked_bytes(true); }},
                     {"task_parked_on_socket/on_timer", "bytes", [] { return parked_bytes(false); }},
                     {"tcp_round_trip", "ns", [] { return round_trip(plain_pair()); }},
                     {"tcp_round_trip/system_calls", "ns", round_trip_floor},
                     {"tcp_transfer_mib", "us", [] { return us_per_mebibyte(plain_pair()); }},
                     {"busy_pool_socket_p50", "us", [] { return busy_pool_us(0.5); }},
                     {"busy_pool_socket_p99", "us", [] { return busy_pool_us(0.99); }},
                     {"tls_handshake", "us", handshake_us},
                     {"tls_round_trip", "ns", [] { return round_trip(secure_pair()); }},
                     {"tls_transfer_mib", "us", [] { return us_per_mebibyte(secure_pair()); }},
                     {"file_read_4k", "ns", read_4k_ns},
                     {"file_read_16_mib", "ms", [] { return read_whole_ms(false); }},
                     {"file_read_16_mib/ifstream", "ms", [] { return read_whole_ms(true); }},
                     {"file_read_line", "ns", [] { return read_line_ns(false); }},
                     {"file_read_line/ifstream", "ns", [] { return read_line_ns(true); }}});
}
