#pragma once

#include <heddle/suspension.hpp>
#include <heddle/task.hpp>

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

namespace heddle::io {

/// The errors of I/O that the system has no code for. The others compare equal to a `std::errc`.
enum class errc : std::uint8_t {
  closed = 1,          ///< This side has closed the socket, pipe or file.
  unexpected_end,      ///< The stream ended in the middle of what was being read.
  too_long,            ///< No delimiter came within the limit.
  host_not_found,      ///< The name has no address.
  lookup_failed,       ///< The name service gave no answer, and may give one later.
  truncated,           ///< A TLS connection was cut without the peer's closing message.
  datagram_too_large,  ///< The buffer held only the start of a datagram.
};

/// Lets an `errc` stand for a `std::error_code`.
[[nodiscard]] std::error_code make_error_code(errc code) noexcept;

namespace detail {
/// Throws `std::system_error`.
[[noreturn]] void throw_error(std::error_code error, std::string_view action, std::string_view subject = {});

inline bool means_would_block(const std::error_code& error) noexcept {
  return error.value() == static_cast<int>(std::errc::operation_would_block) &&
         error.category() == std::system_category();
}
}  // namespace detail

/// A value or an error: `auto [count, error] = co_await socket.read_some(room).no_throw();`.
template <class T = void>
struct [[nodiscard]] result {
  T value{};
  std::error_code error{};

  /// Whether there was no error.
  explicit operator bool() const noexcept { return !error; }

  /// Whether a `try_` call did nothing because it would have had to wait.
  [[nodiscard]] bool would_block() const noexcept { return detail::means_would_block(error); }

  /// Gives the value, or throws the error as a `std::system_error` that names `action` and `subject`.
  T or_throw(std::string_view action, std::string_view subject = {}) && {
    if (error) detail::throw_error(error, action, subject);
    return std::move(value);
  }
};

/// Success or an error.
template <>
struct [[nodiscard]] result<void> {
  std::error_code error{};

  /// Whether there was no error.
  explicit operator bool() const noexcept { return !error; }

  /// Whether a `try_` call did nothing because it would have had to wait.
  [[nodiscard]] bool would_block() const noexcept { return detail::means_would_block(error); }

  /// Throws the error, if any, as a `std::system_error` that names `action` and `subject`.
  void or_throw(std::string_view action, std::string_view subject = {}) const {
    if (error) detail::throw_error(error, action, subject);
  }
};

/// An I/O operation that needs no frame. Awaiting it gives its value, or throws `std::system_error`.
template <std::derived_from<suspension> Plain>
class [[nodiscard("an I/O operation does nothing until it is awaited: write co_await before it")]] operation final
    : public Plain {
 public:
  using Plain::Plain;

  /// The same operation, giving an `io::result` and throwing no I/O error.
  [[nodiscard]] Plain&& no_throw() && noexcept { return std::move(*this); }

  /// The value of the `co_await`.
  auto result() { return Plain::result().or_throw(this->what()); }
};

/// An I/O operation that runs as a task. Awaiting it gives a `T`, or throws `std::system_error`.
template <class T = void>
class [[nodiscard("an I/O operation does nothing until it is awaited: write co_await before it")]] task_operation {
 public:
  /// `action` and `subject` go into the exception's message.
  task_operation(task<result<T>> steps, const char* action, std::string subject = {}) noexcept
      : steps_(std::move(steps)), action_(action), subject_(std::move(subject)) {}

  /// The same operation, giving an `io::result` and throwing no I/O error.
  task<result<T>> no_throw() && noexcept { return std::move(steps_); }

  task<T> operator co_await() && { return throwing(std::move(steps_), action_, std::move(subject_)); }

 private:
  static task<T> throwing(task<result<T>> steps, const char* action, std::string subject) {
    result<T> ended = co_await std::move(steps);
    co_return std::move(ended).or_throw(action, subject);
  }

  task<result<T>> steps_;
  const char* action_;
  std::string subject_;
};

}  // namespace heddle::io

template <>
struct std::is_error_code_enum<heddle::io::errc> : std::true_type {};
