#pragma once

#include <heddle/observe/loop_recorder.hpp>
#include <heddle/task.hpp>

#include <vector>

/// Runs two short programs on the caller's event loop, and gives a recording of each.
heddle::task<std::vector<heddle::observe::loop_recording>> record_examples();
