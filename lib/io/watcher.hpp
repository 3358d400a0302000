#pragma once

#include <atomic>
#include <cstdint>

namespace heddle {
class poller;
}

namespace heddle::io::detail {

class descriptor_state;
class watcher;

/// The registration of one descriptor with one poller. It is the descriptor's until `stop_watching`.
struct watch {
  descriptor_state* target = nullptr;
  watcher* owner = nullptr;
  watch* next = nullptr;  ///< In the descriptor's list, or among the owner's unused ones.
  std::uint32_t index = 0;
  std::uint32_t generation = 0;  ///< Tells an event that was meant for an earlier user.
};

/// Reports the edges of readiness of all the descriptors that one poller serves.
/// It outlives its poller for as long as a watch names it.
class watcher {
 public:
  /// False for every poller once its own is gone, though another may take that one's address.
  [[nodiscard]] bool serves(const poller* host) const noexcept { return host_.load(std::memory_order_relaxed) == host; }

 protected:
  std::atomic<const poller*> host_ = nullptr;
};

/// Has `host` report to `target` what `fd` is ready for now, and each later edge. Gives null and sets `errno` if it
/// cannot. The caller must not hold the lock of `target`, here or below.
[[nodiscard]] watch* start_watching(poller& host, int fd, descriptor_state& target) noexcept;

/// Once this returns, nothing more is reported. `fd` is -1 if it is about to be closed, which saves a system call.
void stop_watching(watch& ended, int fd) noexcept;

}  // namespace heddle::io::detail
