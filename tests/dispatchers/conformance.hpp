#pragma once

// What every dispatcher must do. Link `heddle_conformance`, and call one of these inside a TEST_CASE.

#include <heddle/dispatcher.hpp>
#include <heddle/task.hpp>

#include <functional>
#include <memory>

namespace conformance {

using scenario = std::function<heddle::task<>(heddle::dispatcher& subject)>;

/// Makes a fresh dispatcher, runs the scenario to its end as a task on an event loop, which may be the subject itself,
/// and destroys the dispatcher.
using host = std::function<void(const scenario&)>;

/// Makes a dispatcher that runs by itself, on threads of its own. Its deleter may stop a loop and join its thread.
using factory = std::function<std::shared_ptr<heddle::dispatcher>()>;

struct options {
  /// False for a dispatcher in virtual time, which does not wait for other threads and stands still while a job runs.
  bool real_time = true;
};

void check_hosted(const host& run_scenario, options given = {});

/// Hosts each scenario in `heddle::run`, and calls `make` inside that task.
void check(const factory& make);

}  // namespace conformance
