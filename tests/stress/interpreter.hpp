#pragma once

#include "ledger.hpp"
#include "program.hpp"

#include <heddle/heddle.hpp>

#include <atomic>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace stress {

/// A dispatcher, and how the names of the threads that may run its steps begin.
struct place {
  heddle::dispatcher* where;
  std::string threads;
};

/// What all the programs of one runtime share.
struct stage {
  /// Takes each failure that comes out of a program, or goes to the error handler.
  void hear(const std::exception_ptr& error) noexcept;
  [[nodiscard]] heddle::error_handler handler() {
    return [this](const heddle::unhandled_failure& failure) { hear(failure.error); };
  }

  std::vector<place> places;
  /// Called before each statement.
  std::function<void()> on_statement = [] {};

  ledger::count out_of_memory;
  ledger::count refused;  ///< By a runtime that is shutting down.
  ledger::count other_failures;
};

/// One run of one random program.
class interpreter {
 public:
  interpreter(stage& shared, std::uint64_t seed) : stage_(shared), seed_(seed), program_(generate(seed)) {}

  /// Runs the program, and gives its failure to the stage.
  heddle::task<> run();

  /// What went wrong, or nothing. Call it once the runtime has shut down.
  [[nodiscard]] std::string audit();

 private:
  /// What a statement knows of its surroundings.
  struct site {
    heddle::scope* nearest;
    ledger::count* children;  ///< Of the nearest scope.
    const site* opened_at;    ///< Likewise.
    const place* at;
    unsigned value;  ///< In the context.
  };

  class witness;

  heddle::task<> execute(const sequence& program, site here);
  heddle::task<> perform(const statement& step, site here);
  heddle::task<> open_scope(const sequence& body, bool supervises, site here);
  heddle::task<> run_child(const statement& step, site here);
  heddle::task<> run_in_background(const statement& step, site here);
  heddle::task<> hop(const statement& step, site here, std::function<heddle::task<>(site)> work);
  heddle::task<> race(const statement& step, site here);
  heddle::task<> hold_lock(const statement& step, site here);
  heddle::task<> transfer(unsigned dice, bool sends, site here);
  heddle::task<> await_callback(unsigned dice, site here);

  /// Moves `here` to the place that `dice` picks, and gives the context that leads there.
  heddle::context move(site& here, unsigned dice) const;
  void check_site(const site& here) noexcept;

  stage& stage_;
  const std::uint64_t seed_;
  const sequence program_;
  ledger books_;
};

}  // namespace stress
