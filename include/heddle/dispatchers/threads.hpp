#pragma once

#include <cstddef>
#include <functional>
#include <thread>

namespace heddle {

/// How many CPUs the calling thread can keep busy: those in its affinity mask, or its cgroup's quota rounded up if that
/// is less. At least one.
[[nodiscard]] std::size_t usable_cpus();

/// Makes a pool's thread, which must call `body` once. It may throw to refuse. Give a pool one to set a priority or an
/// affinity around `body`, or to test a system that has run out of threads. It must not use the pool.
using thread_starter = std::function<std::thread(std::function<void()> body)>;

}  // namespace heddle
