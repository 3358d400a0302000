// A user's small server, which the packaging tests build outside the checkout. It makes one request to itself over TCP,
// and prints the answer: "answered" if all went well.
#include <chrono>
#include <cstdio>
#include <string>
#include <thread>

#include <heddle/heddle.hpp>
#include <heddle/http/server.hpp>
#include <heddle/io/buffered_reader.hpp>
#include <heddle/io/tcp.hpp>

using namespace std::chrono_literals;

namespace {

heddle::task<std::string> answer() {
  const auto home = std::this_thread::get_id();
  auto stem = co_await heddle::with_context(heddle::blocking, [] { return std::string("answer"); });
  auto word = co_await heddle::with_context(heddle::cpu, [&] { return stem + "ed"; });
  co_return std::this_thread::get_id() == home ? word : "resumed on another thread";
}

heddle::task<std::string> ask(heddle::http::server& server) {
  auto socket = co_await heddle::io::tcp_socket::connect(heddle::io::endpoint::loopback(server.port()));
  co_await socket.write_all("GET /answer HTTP/1.0\r\n\r\n");
  heddle::io::buffered_reader reader(socket);
  co_await reader.read_until("\r\n\r\n");
  std::string body = co_await reader.read_to_end(1024);
  server.drain();
  co_return body;
}

}  // namespace

int main() {
  heddle::http::router routes;
  routes.get("/answer", answer);
  heddle::http::server server(std::move(routes));
  const auto [served, body] = heddle::run(
      [&] { return heddle::with_timeout(60s, [&] { return heddle::when_all(server.serve(), ask(server)); }); });
  std::puts(body.c_str());
}
