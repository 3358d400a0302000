#pragma once

// A Redis client on hiredis's asynchronous API.

#include <heddle/flow/flow.hpp>
#include <heddle/io/endpoint.hpp>
#include <heddle/owned_scope.hpp>

#include <array>
#include <concepts>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace redis {

/// Redis refused a command. The connection still works.
struct command_error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// There is no connection, or it was lost. A command that had been sent may have run.
struct connection_error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Which member is set depends on the command. None is for nil.
struct reply {
  std::optional<std::string> text;
  long long integer = 0;
  std::vector<reply> elements;
};

class connection;

/// One connection, on the loop that made the client, which tasks on any thread may share. Commands that are ready at
/// the same time travel together. It connects when first used, and again on the first use after a loss.
class client {
 public:
  /// Takes an address, since hiredis would block the loop to look up a name. `heddle::io::lookup` gives one.
  explicit client(heddle::io::endpoint server);

  /// Sends each argument as one word, whatever bytes it holds. If cancelled, it ends at once; the command may still
  /// run. Give a command that blocks or changes the connection's state, such as BLPOP or MULTI, a client of its own.
  template <std::convertible_to<std::string_view>... Words>
  heddle::task<reply> command(Words... words) {
    const std::array<std::string_view, sizeof...(Words)> views{words...};
    co_return co_await send(views);
  }

  /// The messages of a channel. Each collector has a connection of its own. If that is lost, messages may have been
  /// too, so the flow throws `connection_error`: add `flows::retry` to subscribe again.
  heddle::flow<std::string> subscribe(std::string channel);

  /// Closes every connection, which fails what waits on them. Await it before the client is destroyed.
  heddle::task<> close() { return jobs_.close(); }

 private:
  heddle::task<reply> send(std::span<const std::string_view> words);
  connection& connect_if_needed();

  heddle::io::endpoint server_;
  heddle::dispatcher& home_;
  heddle::owned_scope jobs_;
  std::shared_ptr<connection> current_;
};

}  // namespace redis
