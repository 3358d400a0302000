#include <heddle/environment.hpp>

#include <heddle/job_tree.hpp>

#include "debugger_support.hpp"
#include "holder.hpp"
#include "inspection.hpp"
#include "thread.hpp"

namespace heddle {

using namespace detail;

environment::environment(error_handler handler)
    : on_error_(std::make_shared<const error_handler>(handler ? std::move(handler) : log_failure)),
      root_(new holder(*this)) {
  allow_unlocked_steps();
  show_to_debugger(*root_.core());
}

environment::~environment() {
  root_.cancel();
  if (!root_.done()) stop_program("heddle: a runtime was destroyed with jobs alive:\n" + describe_jobs(root_));
  hide_from_debugger(*root_.core());
}

environment* environment::current() noexcept {
  const ambient* in = current_ambient();
  return in != nullptr ? in->runtime : nullptr;
}

}  // namespace heddle
