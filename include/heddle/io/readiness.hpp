#pragma once

#include <heddle/io/descriptor.hpp>

#include <cstdint>

namespace heddle::io {

/// What to wait for, or what a descriptor is ready for. After an error or a hang-up it is ready for all that was asked,
/// so that the owner's next call finds out why.
struct events {
  bool read = false;
  bool write = false;

  bool operator==(const events&) const = default;
};

inline constexpr events readable{.read = true};
inline constexpr events writable{.write = true};
inline constexpr events readable_or_writable{.read = true, .write = true};

namespace detail {

class level_wait : public descriptor_wait {
 public:
  level_wait(descriptor_state* watched, events wanted) noexcept
      : descriptor_wait(watched,
                        static_cast<std::uint8_t>((wanted.read ? can_read : 0) | (wanted.write ? can_write : 0)),
                        style::insists),
        wanted_(wanted) {}
  [[nodiscard]] const char* what() const noexcept override { return "activity on a descriptor"; }
  io::result<events> result() const noexcept { return {found_, error()}; }

 private:
  progress attempt(int fd) noexcept final;

  events wanted_;
  events found_;
};

}  // namespace detail

/// Watches a descriptor that another library owns, reads and writes. It changes none of its flags.
/// Keep one watch for a descriptor, and stop or destroy it before the descriptor is closed.
class descriptor_watch : private descriptor {
 public:
  /// A watch that has stopped.
  descriptor_watch() = default;
  explicit descriptor_watch(int fd) : descriptor(fd, detail::descriptor_kind::borrowed) {}

  /// Waits until the descriptor is ready for any of `wanted`, and says for which. As with `poll`, it is ready for as
  /// long as anything is left unread. Several tasks may wait at once. If cancelled, it ends at once.
  operation<detail::level_wait> wait(events wanted) noexcept { return {state(), wanted}; }

  /// Waits under way, and later ones, fail with `errc::closed`. The descriptor stays open. Callable from any thread.
  void stop() noexcept { close(); }
};

/// As `descriptor_watch::wait`, for one wait. It watches a duplicate of `fd`, which costs a few more system calls, and
/// sets no condition on who else waits for `fd` or when its owner closes it.
task_operation<events> wait_ready(int fd, events wanted);

}  // namespace heddle::io
