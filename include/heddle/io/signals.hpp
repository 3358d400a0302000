#pragma once

#include <heddle/io/descriptor.hpp>

#include <csignal>
#include <initializer_list>

namespace heddle::io {

namespace detail {

struct signal_inbox;

class signal_wait : public descriptor_wait {
 public:
  signal_wait(descriptor_state* bell, signal_inbox* source) noexcept
      : descriptor_wait(bell, can_read, style::insists), inbox_(source) {}
  [[nodiscard]] const char* what() const noexcept override { return "a signal"; }
  io::result<int> result() const noexcept { return {number_, error()}; }

 private:
  progress attempt(int fd) noexcept final;

  signal_inbox* inbox_;
  int number_ = 0;
};

}  // namespace detail

/// Catches signals for as long as it lives, and keeps them for `wait`. Each set that names a signal gets it. When the
/// last of them is destroyed, the signal is again handled as it was before. heddle installs no other handler.
class signal_set : private descriptor {
 public:
  /// Throws `std::system_error` for a signal that cannot be caught. Callable outside a task.
  signal_set(std::initializer_list<int> numbers);
  signal_set(const signal_set&) = delete;
  signal_set& operator=(const signal_set&) = delete;
  ~signal_set();

  /// Gives the number of a signal that has come and was not yet given, waiting for one if need be. Repeats of a signal
  /// that nobody has taken count as one. If cancelled, none was taken.
  operation<detail::signal_wait> wait() noexcept { return {state(), inbox_}; }

 private:
  detail::signal_inbox* inbox_;
};

}  // namespace heddle::io
