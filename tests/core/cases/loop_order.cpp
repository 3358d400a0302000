#include "program.hpp"

#include <heddle/heddle.hpp>

#include <stdexcept>

namespace cases {

namespace {

void execute(const sequence& program, heddle::scope& owner, std::string& logged) {
  for (const statement& one : program) {
    auto callback = [&one, &owner, &logged] { execute(one.blocks.at(0), owner, logged); };
    if (one.word == "log") {
      logged += (logged.empty() ? "" : " ") + one.argument;
    } else if (one.word == "tick") {
      heddle::next_tick(owner, callback);
    } else if (one.word == "micro") {
      heddle::queue_microtask(owner, callback);
    } else if (one.word == "immediate") {
      heddle::set_immediate(owner, callback);
    } else if (one.word == "timer") {
      heddle::set_timeout(owner, std::chrono::milliseconds(one.number()), callback);
    } else {
      throw std::invalid_argument("unknown statement " + one.word);
    }
  }
}

}  // namespace

std::string run_loop_order(const sequence& program) {
  std::string logged;
  heddle::virtual_clock clock;
  heddle::run({.clock = &clock}, [&] {
    return heddle::with_scope(
        [&](heddle::scope& owner) { heddle::set_immediate(owner, [&] { execute(program, owner, logged); }); });
  });
  return logged;
}

}  // namespace cases
