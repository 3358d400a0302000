#include "certificates.hpp"
#include "connections.hpp"

#include <heddle/io/resolver.hpp>
#include <heddle/io/tls.hpp>

#include <openssl/err.h>
#include <openssl/ssl.h>

#include <fcntl.h>

namespace {

io::tls_context server_with(const identity& files, io::tls_server_options options = {}) {
  options.certificate_file = files.certificate;
  options.key_file = files.key;
  return io::tls_context::server(options);
}

struct handshake {
  io::result<io::tls_stream> client;
  io::result<io::tls_stream> server;
};

struct secure_pair {
  io::tls_stream client;
  io::tls_stream server;
};

struct fixture {
  task<handshake> shake(std::string host) const {
    connection pair = co_await connect_pair();
    handshake ends;
    co_await together(
        [&]() -> task<> {
          ends.client = co_await io::tls_stream::connect(std::move(pair.client), host, client).no_throw();
        },
        [&]() -> task<> { ends.server = co_await io::tls_stream::accept(std::move(pair.server), server).no_throw(); });
    co_return ends;
  }

  task<secure_pair> connect() const {
    handshake ends = co_await shake("example.test");
    co_return {std::move(ends.client).or_throw("connect"), std::move(ends.server).or_throw("accept")};
  }

  [[nodiscard]] std::error_code client_error(const std::string& host) const {
    return heddle::run([&] { return shake(host); }).client.error;
  }

  authority trusted;
  identity files = trusted.issue("DNS:example.test,DNS:*.wild.test,IP:127.0.0.1,IP:::1");
  io::tls_context client = io::tls_context::client({.trusted_file = trusted.file()});
  io::tls_context server = server_with(files);
};

std::error_code refusal(int reason) { return {reason, io::certificate_category()}; }

/// Leaves encrypted bytes in the stream that its socket has no room for. Gives how many of `data` it has taken.
task<std::size_t> write_until_stuck(io::tls_stream& stream, std::string_view data) {
  shrink_send_buffer(stream.socket());
  std::size_t taken = 0;
  const bool stuck = co_await times_out(1s, [&]() -> task<> {
    while (taken < data.size()) taken += co_await stream.write_some(data.substr(taken));
  });
  REQUIRE(stuck);
  co_return taken;
}

}  // namespace

TEST_CASE_FIXTURE(fixture, "TLS carries bytes both ways at once through short writes, and ends cleanly") {
  for (const int version : {TLS1_3_VERSION, TLS1_2_VERSION}) {
    SSL_CTX_set_max_proto_version(client.native_handle(), version);
    everywhere([&]() -> task<> {
      secure_pair pair = co_await connect();
      const std::string sent = noise(200'001);
      auto talk = [&](io::tls_stream& stream, std::size_t step) {
        shrink_send_buffer(stream.socket());
        return together(
            [&]() -> task<> {
              co_await stream.write_all(sent);
              co_await stream.shutdown();
              co_await stream.shutdown();
            },
            [&, step]() -> task<> {
              const bool same = co_await read_all(stream, step) == sent;
              CHECK(same);
            });
      };
      co_await together([&] { return talk(pair.client, 977); }, [&] { return talk(pair.server, 70'000); });
      const std::string again = co_await read_text(pair.client);
      CHECK(again.empty());
      const auto late = co_await pair.client.write_all("late").no_throw();
      CHECK(late.error == std::errc::broken_pipe);
    });
  }
}

TEST_CASE_FIXTURE(fixture, "a certificate is accepted for its own names and addresses, and for no others") {
  for (const char* host : {"example.test", "EXAMPLE.test.", "a.wild.test", "127.0.0.1", "[::1]"}) {
    CHECK_MESSAGE(!client_error(host), std::string(host));
  }
  for (const char* host : {"other.test", "a.example.test", "wild.test", "a.b.wild.test"}) {
    CHECK(client_error(host) == refusal(X509_V_ERR_HOSTNAME_MISMATCH));
  }
  CHECK(client_error("127.0.0.2") == refusal(X509_V_ERR_IP_ADDRESS_MISMATCH));
  for (const std::string& host : {std::string(), std::string(".test"), std::string("example.test\0x", 14)}) {
    CHECK(client_error(host) == std::errc::invalid_argument);
  }
}

TEST_CASE_FIXTURE(fixture, "an expired or untrusted certificate is refused, unless verification is turned off") {
  server = server_with(trusted.issue("DNS:example.test", -60));
  CHECK(client_error("example.test") == refusal(X509_V_ERR_CERT_HAS_EXPIRED));
  authority stranger;
  server = server_with(stranger.issue("DNS:example.test"));
  CHECK(client_error("example.test") == refusal(X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT_LOCALLY));
  client = io::tls_context::client({.insecure_skip_verification = true});
  CHECK(!client_error("other.test"));
}

TEST_CASE_FIXTURE(fixture, "a server's context, which verifies nobody, cannot be used to connect") {
  client = server;
  CHECK(client_error("example.test"));
}

TEST_CASE_FIXTURE(fixture, "connecting by name sends the name, and with no context trusts only the system") {
  std::string asked_for;
  const auto note_name = [](SSL* ssl, int*, void* name) {
    *static_cast<std::string*>(name) = SSL_get_servername(ssl, TLSEXT_NAMETYPE_host_name);
    return SSL_TLSEXT_ERR_OK;
  };
  SSL_CTX_set_tlsext_servername_callback(server.native_handle(), +note_name);
  SSL_CTX_set_tlsext_servername_arg(server.native_handle(), &asked_for);
  const heddle::context names = io::use_resolver([](const std::string&, std::uint16_t port) {
    return io::result<std::vector<io::endpoint>>{{io::endpoint::loopback(port)}};
  });
  io::tcp_listener listener(io::endpoint::loopback());
  const std::uint16_t port = listener.local_endpoint().port();
  const test_body serve = [&]() -> task<> {
    for (const bool welcome : {true, false}) {
      io::tcp_socket socket = co_await listener.accept();
      const auto secured = co_await io::tls_stream::accept(std::move(socket), server).no_throw();
      CHECK(static_cast<bool>(secured) == welcome);
    }
  };
  const test_body call = [&]() -> task<> {
    const io::tls_stream stream = co_await io::tls_stream::connect("example.test", port, client);
    const auto by_default = co_await io::tls_stream::connect("example.test", port).no_throw();
    CHECK(by_default.error == refusal(X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT_LOCALLY));
  };
  on_loop([&] { return together(serve, [&] { return within(names, call); }); });
  CHECK(asked_for == "example.test");
}

TEST_CASE_FIXTURE(fixture, "a server can require a client's certificate") {
  server = server_with(files, {.client_trusted_file = trusted.file()});
  auto server_error = [&] { return heddle::run([&] { return shake("example.test"); }).server.error; };
  auto present = [&](const identity& own) {
    client = io::tls_context::client(
        {.trusted_file = trusted.file(), .certificate_file = own.certificate, .key_file = own.key});
  };
  CHECK(server_error().category() == io::tls_category());
  authority stranger;
  present(stranger.issue("DNS:client.test"));
  CHECK(server_error() == refusal(X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT_LOCALLY));
  present(trusted.issue("DNS:client.test"));
  CHECK(!server_error());
}

TEST_CASE_FIXTURE(fixture, "the server picks its best protocol, and refuses a client with none in common") {
  server = server_with(files, {.protocols = {"chat", "http/1.1"}});
  auto agreed = [&](std::vector<std::string> offered) {
    client = io::tls_context::client({.trusted_file = trusted.file(), .protocols = std::move(offered)});
    const handshake ends = heddle::run([&] { return shake("example.test"); });
    CHECK(ends.client.value.protocol() == ends.server.value.protocol());
    return ends.client ? std::string(ends.client.value.protocol()) : "refused";
  };
  CHECK(agreed({"h2", "http/1.1", "chat"}) == "chat");
  CHECK(agreed({}).empty());
  CHECK(agreed({"h2"}) == "refused");
}

TEST_CASE_FIXTURE(fixture, "files that will not do are named when the context is made") {
  CHECK_THROWS_WITH(server_with({"/no/such.pem", files.key}),
                    "heddle: loading the certificate /no/such.pem failed: No such file or directory");
  CHECK_THROWS_AS(server_with({files.certificate, trusted.issue("DNS:other.test").key}), std::system_error);
  CHECK_THROWS_AS(static_cast<void>(io::tls_context::client({.trusted_file = files.key})), std::system_error);
  CHECK(ERR_peek_error() == 0);
}

TEST_CASE_FIXTURE(fixture, "a connection that is cut without a closing message is not taken for a whole one") {
  on_loop([&]() -> task<> {
    secure_pair pair = co_await connect();
    co_await pair.server.write_all("half");
    pair.server.close();
    const std::string first = co_await read_text(pair.client);
    CHECK(first == "half");
    std::array<char, 8> room;
    for (int again = 0; again < 2; ++again) {
      const auto got = co_await pair.client.read_some(room).no_throw();
      CHECK(got.error == io::errc::truncated);
    }
  });
}

TEST_CASE_FIXTURE(fixture, "a reset, a forged record and a peer that speaks no TLS are errors") {
  on_loop([&]() -> task<> {
    std::array<char, 8> room;
    secure_pair pair = co_await connect();
    pair.server.socket().abort();
    auto got = co_await pair.client.read_some(room).no_throw();
    CHECK(got.error == std::errc::connection_reset);

    pair = co_await connect();
    co_await pair.server.socket().write_all("\x17\x03\x03\x00\x20", std::string(32, 'x'));
    got = co_await pair.client.read_some(room).no_throw();
    CHECK(got.error.category() == io::tls_category());

    connection plain = co_await connect_pair();
    co_await plain.client.write_all("GET / HTTP/1.1\r\n\r\n");
    const auto secured = co_await io::tls_stream::accept(std::move(plain.server), server).no_throw();
    CHECK(secured.error.message() == "TLS: http request");
  });
}

TEST_CASE_FIXTURE(fixture, "writing to a TLS peer that has gone is an error") {
  on_loop([&]() -> task<> {
    secure_pair pair = co_await connect();
    pair.server.socket().abort();
    co_await pair.client.socket().wait_error();
    const auto written = co_await pair.client.write_some("x").no_throw();
    CHECK(written.error == std::errc::connection_reset);
  });
}

TEST_CASE_FIXTURE(fixture, "all that a client writes arrives, though it closes without ever reading") {
  on_loop([&]() -> task<> {
    secure_pair pair = co_await connect();
    const std::string sent = noise(500'000);
    co_await together(
        [&]() -> task<> {
          co_await pair.client.write_all(sent);
          co_await pair.client.shutdown();
          std::array<char, 1> unread;
          CHECK(::recv(pair.client.socket().native_handle(), unread.data(), 1, MSG_PEEK) == -1);
          pair.client.close();
        },
        [&]() -> task<> {
          const bool same = co_await read_all(pair.server) == sent;
          CHECK(same);
        });
  });
}

TEST_CASE_FIXTURE(fixture, "a handshake with a silent peer can be timed out, which closes the socket") {
  in_virtual_time([&]() -> task<> {
    connection pair = co_await connect_pair();
    const int number = pair.server.native_handle();
    const bool cut =
        co_await times_out(10s, [&]() -> task<> { co_await io::tls_stream::accept(std::move(pair.server), server); });
    CHECK(cut);
    CHECK(::fcntl(number, F_GETFD) == -1);
  });
}

TEST_CASE_FIXTURE(fixture, "exactly the bytes that cancelled writes have counted arrive") {
  const std::string sent = noise(100'000) + std::string(8'000'000, 'x');
  secure_pair pair = heddle::run([&] { return connect(); });
  std::size_t taken = 0;
  in_virtual_time([&]() -> task<> { taken = co_await write_until_stuck(pair.client, sent); });

  SUBCASE("before the next write") {
    on_loop([&] {
      return together(
          [&]() -> task<> {
            co_await pair.client.write_all("end");
            co_await pair.client.shutdown();
          },
          [&]() -> task<> {
            const bool same = co_await read_all(pair.server) == sent.substr(0, taken) + "end";
            CHECK(same);
          });
    });
  }
  SUBCASE("while their side only waits for the answer") {
    on_loop([&] {
      return together(
          [&]() -> task<> {
            const std::string answer = co_await read_text(pair.client);
            CHECK(answer == "thanks");
          },
          [&]() -> task<> {
            for (std::size_t count = 0; count < taken;) count += (co_await read_text(pair.server)).size();
            co_await pair.server.write_all("thanks");
          });
    });
  }
}

TEST_CASE_FIXTURE(fixture, "a read that is cancelled in the middle of a record loses nothing") {
  in_virtual_time([&]() -> task<> {
    secure_pair pair = co_await connect();
    co_await pair.client.write_all("in two halves");
    // The record is taken off the wire, and put back in two parts.
    const std::string record = co_await read_text(pair.server.socket());
    co_await pair.client.socket().write_all(record.substr(0, 9));
    const bool cut = co_await times_out(1s, [&]() -> task<> { co_await read_text(pair.server); });
    CHECK(cut);
    CHECK(!pair.server.has_buffered_input());
    co_await pair.client.socket().write_all(record.substr(9));

    std::array<char, 7> room;
    co_await pair.server.read_some(room);
    CHECK(pair.server.has_buffered_input());
    CHECK(std::string(room.data(), pair.server.try_read(room).value) == "halves");
    CHECK(!pair.server.has_buffered_input());
    CHECK(pair.server.try_read(room).would_block());
  });
}

TEST_CASE_FIXTURE(fixture, "destroying a TLS stream fails the read that waits on it") {
  everywhere([&]() -> task<> {
    secure_pair pair = co_await connect();
    co_await once_parked(
        [&]() -> task<> {
          std::array<char, 8> room;
          const auto got = co_await pair.client.read_some(room).no_throw();
          CHECK(got.error == io::errc::closed);
        },
        [&](heddle::job&) { pair.client = {}; });
  });
}
