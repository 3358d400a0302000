#pragma once

#include <atomic>

namespace heddle::detail {

/// Zero while a queued job may start its step without its lock: nobody is reading stacks, and whoever starts to can
/// fence all threads first.
extern constinit std::atomic<unsigned> inspectors;

/// Lowers `inspectors` to zero, once, if the system allows.
void allow_unlocked_steps() noexcept;

}  // namespace heddle::detail
