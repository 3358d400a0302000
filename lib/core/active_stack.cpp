// Reading the stack of a job that another thread is running, and that may free its frames at any moment.
//
// Recording where each step resumes would cost every step, and would say nothing of a task that blocks before its first
// wait. So the reader pays instead: it copies through the kernel, which cannot fault, and keeps only what it can check.

#include "active_stack.hpp"

#include "job_stack.hpp"
#include "platform.hpp"

#include <algorithm>
#include <array>
#include <bit>

namespace heddle::detail {

namespace {

constexpr std::size_t most_frames = 256;

template <class T>
bool peek(T& copy, const T& original) noexcept {
  return copy_if_mapped(static_cast<void*>(&copy), static_cast<const void*>(&original),
                        sizeof(T));  // NOLINT(*-sizeof-*)
}

// Both compilers make a source_location one pointer, to a constant that holds the two strings.
const void* address_in(std::source_location place) noexcept { return std::bit_cast<const void*>(place); }

bool is_genuine(std::source_location place) noexcept {
  std::array<const char*, 2> strings{};
  return in_program_image(address_in(place)) && copy_if_mapped(&strings, address_in(place), sizeof strings) &&
         in_program_image(strings[0]) && in_program_image(strings[1]);
}

/// Gives nothing if a frame was not one of the job's by the time that it was read.
std::vector<std::source_location> read_once(job_core& job) {
  std::vector<std::source_location> stack;
  frame* top = nullptr;
  if (!peek(top, job.top)) return stack;
  frame copy{};
  walk_stack(job, top, [&](const frame* at) -> const frame* {
    if (!copy_if_mapped(&copy, at, sizeof copy) || !is_genuine(copy.at) ||
        (stack.empty() && at == top && copy.job != &job)) {
      stack.clear();
      return nullptr;
    }
    stack.push_back(copy.at);
    return stack.size() < most_frames ? &copy : nullptr;
  });
  return stack;
}

}  // namespace

std::vector<std::source_location> active_stack(job_core& job) {
  std::vector<std::source_location> stack = read_once(job);
  const std::vector<std::source_location> again = read_once(job);
  const auto same = [](std::source_location a, std::source_location b) { return address_in(a) == address_in(b); };
  if (!std::equal(stack.begin(), stack.end(), again.begin(), again.end(), same)) stack.clear();
  return stack;
}

const dispatcher* loop_held_by(job_core& job) noexcept {
  thread_state* thread = nullptr;
  job_core* running = nullptr;
  const dispatcher* owner = nullptr;
  // Thread records are never freed.
  const bool read =
      peek(thread, job.thread) && thread != nullptr && peek(running, thread->job) && peek(owner, thread->queue_owner);
  return read && running == &job ? owner : nullptr;
}

}  // namespace heddle::detail
