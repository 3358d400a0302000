#include "program.hpp"

#include <array>
#include <random>

namespace stress {

namespace {

using enum action;

// Repeats are weights.
constexpr std::array leaves{yield, yield,   yield,    sleep,    compute,  fail,     fail,
                            send,  receive, exchange, exchange, callback, callback, yield};
constexpr std::array nests{scope, scope,   supervisor, launch,  launch,  launch, await,   stop, stop, background, hop,
                           hop,   timeout, shield,     recover, recover, lock,   finally, all,  all,  any};

sequence grow(std::mt19937_64& random, unsigned depth, int& room) {
  sequence program;
  for (auto count = 1 + random() % 3; count != 0; --count) {
    statement next{leaves[random() % leaves.size()], static_cast<unsigned>(random()), {}};
    if (random() % 40 == 0) next.what = random() % 2 == 0 ? give_up : inspect;
    if (--room > 0 && random() % 7 >= depth) {
      next.what = nests[random() % nests.size()];
      next.blocks.resize(next.what >= finally ? 3 : 1);
      for (sequence& block : next.blocks) block = grow(random, depth + 1, room);
    }
    program.push_back(std::move(next));
  }
  return program;
}

}  // namespace

sequence generate(std::uint64_t seed) {
  std::mt19937_64 random(seed);
  int room = 60;
  return grow(random, 0, room);
}

}  // namespace stress
