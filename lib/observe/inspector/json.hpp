#pragma once

#include <heddle/observe/loop_recorder.hpp>
#include <heddle/observe/trace.hpp>

#include <string>
#include <string_view>
#include <vector>

// What the page asks for, beside the snapshot.
namespace heddle::observe::detail {

/// The latest requests in a trace, newest first, each with its tasks and steps. Those under `own_prefix` are left out.
std::string requests_json(const trace& recorded, std::string_view own_prefix);

std::string recordings_json(const std::vector<loop_recording>& recordings);

}  // namespace heddle::observe::detail
