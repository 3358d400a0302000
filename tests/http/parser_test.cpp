#include <doctest/doctest.h>

#include <unistd.h>
#include <array>
#include <cstdio>
#include <map>
#include <string>

#include "corpus.hpp"
#include "transcript.hpp"

namespace {

using namespace std::string_literals;
using http_test::transcribe;
using http_test::wire::fault;

const std::string get = "GET / HTTP/1.1\r\nHost: a\r\n";
const std::string chunked = "POST / HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n";

http_test::message only_message(const std::string& bytes) {
  const auto found = transcribe(bytes);
  REQUIRE(found.refused == fault::none);
  REQUIRE(found.messages.size() == 1);
  REQUIRE(found.messages[0].complete);
  return found.messages[0];
}

int status_for(const std::string& bytes) {
  const fault cause = transcribe(bytes).refused;
  return cause == fault::none ? 200 : refusal_for(cause).status;
}

TEST_CASE("the parser splits each form of target") {
  const auto parts = [](const std::string& line) {
    const auto [head, text, body, trailers, complete] = only_message(line + " HTTP/1.1\r\nhOsT: field\r\n\r\n");
    return std::string(head.host.in(text)) + " " + std::string(head.path.in(text)) + " " +
           std::string(head.query.in(text));
  };
  CHECK(parts("GET /a/b?c=d?e") == "field /a/b c=d?e");
  CHECK(parts("GET HTTP://target:81/a?b") == "target:81 /a b");
  CHECK(parts("GET https://[::1]?b") == "[::1]  b");
  CHECK(parts("\r\n\r\nOPTIONS *") == "field * ");
}

TEST_CASE("a connection persists as its version and Connection field say") {
  CHECK(only_message(get + "\r\n").head.keep_alive);
  CHECK_FALSE(only_message(get + "Connection: TE, CLOSE\r\n\r\n").head.keep_alive);
  CHECK_FALSE(only_message("GET / HTTP/1.0\r\n\r\n").head.keep_alive);
  CHECK(only_message("GET / HTTP/1.0\r\nconnection: Keep-Alive\r\n\r\n").head.keep_alive);
  CHECK_FALSE(only_message("GET / HTTP/1.0\r\nExpect: 100-continue\r\n\r\n").head.expects_continue);
}

TEST_CASE("chunks are joined, extensions dropped and trailers kept") {
  const auto message = only_message(chunked + "5;a=\"b;\\\"\";c\r\nhello\r\n0B\r\n, big world\r\n0\r\nSum: 1\r\n\r\n");
  CHECK(message.body == "hello, big world");
  CHECK(message.trailers == "Sum: 1\r\n");
}

TEST_CASE("whatever is malformed or makes framing ambiguous is refused") {
  for (const std::string& bytes : {
           "\x16\x03\x01"s,
           "THIS IS NOT HTTP\r\n\r\n"s,
           "GET /\r\n"s,
           "GET  / HTTP/1.1\r\n"s,
           "GET /a b HTTP/1.1\r\n"s,
           "GET a HTTP/1.1\r\n"s,
           "GET * HTTP/1.1\r\n"s,
           "GET http://user@a/ HTTP/1.1\r\n"s,
           "GET / HTTP/1.1\nHost: a\n\n"s,
           "GET / HTTP/1.1\r\n\r\n"s,
           get + "Host: b\r\n\r\n",
           get + "A : b\r\n\r\n",
           get + ": b\r\n\r\n",
           get + "A: b\r\n c\r\n\r\n",
           get + "A: b\rc\r\n\r\n",
           get + "A: 0123456789\0abcdefghij\r\n\r\n"s,
           get + "A: 0123456789\x7fghijklmnop\r\n\r\n",
           get + "Content-Length: 1\r\nContent-Length: 1\r\n\r\n",
           get + "Content-Length: 1, 1\r\n\r\n",
           get + "Content-Length: +1\r\n\r\n",
           get + "Content-Length: -1\r\n\r\n",
           get + "Content-Length: 1\t\r\n\r\n",
           get + "Content-Length:\r\n\r\n",
           get + "Content-Length: 18446744073709551616\r\n\r\n",
           get + "Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n",
           get + "Transfer-Encoding: chunked\r\nContent-Length: 0\r\n\r\n",
           get + "Transfer-Encoding: chunked, chunked\r\n\r\n",
           get + "Transfer-Encoding: chunked\r\nTransfer-Encoding: identity\r\n\r\n",
           get + "Transfer-Encoding: xchunked\r\n\r\n",
           "POST / HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n"s,
           chunked + "0x1\r\n",
           chunked + "-1\r\n",
           chunked + "10000000000000000\r\n",
           chunked + "1\na\r\n",
           chunked + "1;a\nb\r\n",
           chunked + "1;a=\"\r\n",
           chunked + "1;" + std::string(5000, 'a'),
           chunked + "1\r\nab\r\n",
           chunked + "0\r\nContent-Length: 1\r\n\r\n",
       }) {
    CAPTURE(bytes);
    CHECK(status_for(bytes) == 400);
  }
}

TEST_CASE("what is well formed but not supported has its own status") {
  CHECK(status_for("BREW / HTTP/1.1\r\n") == 501);
  CHECK(status_for("CONNECT a:443 HTTP/1.1\r\n") == 501);
  CHECK(status_for("GET / HTTP/2.0\r\n") == 505);
  CHECK(status_for(get + "Transfer-Encoding: gzip, chunked\r\n\r\n") == 501);
  CHECK(status_for(get + "Expect: the unexpected\r\n\r\n") == 417);
}

TEST_CASE("the limits on a head and on trailers are exact") {
  const auto padded = [](const std::string& start, std::size_t size) {
    return start + "A: " + std::string(size - start.size() - 7, 'a') + "\r\n\r\n";
  };
  CHECK(status_for(padded(get, 65536)) == 200);
  CHECK(status_for(padded(get, 65537)) == 431);
  CHECK(status_for(chunked + "0\r\n" + padded("", 65536)) == 200);
  CHECK(status_for(chunked + "0\r\n" + padded("", 65537)) == 431);

  std::string fields;
  for (int i = 1; i < 200; ++i) fields += "A: b\r\n";
  CHECK(status_for(get + fields + "\r\n") == 200);
  CHECK(status_for(get + fields + "A: b\r\n") == 431);
}

TEST_CASE("the parser gives the same result however its input is split") {
  http_test::corpus corpus(1);
  for (int i = 0; i < 600; ++i) {
    const std::string bytes = i % 3 == 0 ? corpus.valid() : corpus.damaged();
    const auto limits = i % 5 == 0 ? http_test::wire::head_limits{80, 3} : http_test::default_limits;
    const auto whole = transcribe(bytes, limits);
    CAPTURE(bytes);
    REQUIRE(whole == transcribe(bytes, limits, [] { return 1; }));
    REQUIRE(whole == transcribe(bytes, limits, [&] { return 1 + corpus.below(40); }));
    for (std::size_t cut = 1; i < 20 && cut < bytes.size(); ++cut) {
      REQUIRE(whole ==
              transcribe(bytes, limits, [&, size = cut]() mutable { return std::exchange(size, bytes.size()); }));
    }
  }
}

std::string describe(std::string_view lines) {
  std::string text;
  for (const auto [name, value] : http_test::fields_in(lines)) text.append(name).append(": ").append(value) += '\n';
  return text;
}

std::string describe(const http_test::transcript& found) {
  std::string all;
  for (const auto& [head, text, body, trailers, complete] : found.messages) {
    all.append(http_test::wire::method_names.at(head.method)).append(" ").append(head.target.in(text));
    all += (head.http_1_1 ? " 1.1\n" : " 1.0\n") + describe(head.fields.in(text));
    if (complete) all += "body: " + body + "\n" + describe(trailers) + "end\n";
  }
  return all;
}

std::vector<std::string> described_by_node(const std::vector<std::string>& inputs) {
  std::string path = "heddle-corpus-XXXXXX";
  std::FILE* file = fdopen(mkstemp(path.data()), "w");
  REQUIRE(file != nullptr);
  for (const std::string& bytes : inputs) {
    for (const char c : bytes) std::fprintf(file, "%02x", static_cast<unsigned char>(c));
    std::fputc('\n', file);
  }
  std::fclose(file);

  std::FILE* node = popen(("node '" HEDDLE_NODE_PARSER "' " + path).c_str(), "r");
  REQUIRE(node != nullptr);
  std::vector<std::string> lines(1);
  for (int c = 0; (c = std::fgetc(node)) != EOF;) {
    const auto digit = [](int character) { return http_test::wire::hex_value(static_cast<char>(character)); };
    if (c == '\n') {
      lines.emplace_back();
    } else {
      lines.back() += static_cast<char>(digit(c) * 16 + digit(std::fgetc(node)));
    }
  }
  const int status = pclose(node);
  std::remove(path.c_str());
  REQUIRE(status == 0);
  lines.pop_back();
  return lines;
}

// Every way in which we may refuse what Node takes, and why.
const std::map<fault, const char*> reasons_to_be_stricter = {
    {fault::request_line, "extra spaces or a lone CR move the request line's parts; HTTP/0.9 has no framing at all"},
    {fault::target, "a fragment, user information or another scheme has no meaning to an origin server"},
    {fault::version, "a request that claims HTTP/2.0 or HTTP/0.9 must not be framed as HTTP/1"},
    {fault::host, "RFC 9112 requires a 400 for a missing, repeated or invalid Host"},
    {fault::ambiguous_length, "a proxy may frame an empty, non-final or HTTP/1.0 Transfer-Encoding otherwise"},
    {fault::transfer_coding, "the handler would take still-coded bytes for the content"},
    {fault::expectation, "Node answers 417 too, but then reads on, although the body may never be sent"},
    {fault::chunk_extension, "an extension with an empty name or value is outside the grammar"},
    {fault::trailer, "framing fields are forbidden as trailers, even when empty"},
};

TEST_CASE("the parser agrees with Node's, or is stricter for a stated reason") {
  constexpr std::size_t valid = 500;
  http_test::corpus corpus(2);
  std::vector<std::string> inputs;
  while (inputs.size() < 5000) inputs.push_back(inputs.size() < valid ? corpus.valid() : corpus.damaged());
  const auto by_node = described_by_node(inputs);
  REQUIRE(by_node.size() == inputs.size());

  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const auto found = transcribe(inputs[i]);
    const std::string ours = describe(found);
    INFO(inputs[i], "\nwe found:\n", ours, "\nNode found:\n", by_node[i]);
    if (i < valid) REQUIRE(found.refused == fault::none);
    if (ours == by_node[i]) continue;
    REQUIRE(by_node[i].starts_with(ours));
    REQUIRE(reasons_to_be_stricter.contains(found.refused));
  }
}

}  // namespace
