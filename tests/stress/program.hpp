#pragma once

#include <cstdint>
#include <vector>

namespace stress {

enum class action : std::uint8_t {
  // These stand alone.
  yield,
  sleep,
  compute,
  fail,
  give_up,
  send,
  receive,
  exchange,
  callback,
  inspect,
  // These run one block.
  scope,
  supervisor,
  launch,
  await,
  stop,
  background,
  hop,
  timeout,
  shield,
  recover,
  lock,
  // These run three.
  finally,
  all,
  any
};

struct statement;
using sequence = std::vector<statement>;

struct statement {
  action what;
  unsigned dice;  ///< Decides the details: which dispatcher, channel or lock, and for how long.
  std::vector<sequence> blocks;
};

/// The same program for the same seed. It always ends, since each wait that needs a partner is under a timeout.
sequence generate(std::uint64_t seed);

}  // namespace stress
