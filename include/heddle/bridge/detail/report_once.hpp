#pragma once

#include <heddle/failure.hpp>

#include <exception>
#include <optional>
#include <type_traits>
#include <utility>

namespace heddle::detail {

/// Calls `Done` exactly once: with what it is told, or else, as it is destroyed, with a default `Report`, which says
/// that the work was cancelled. What `Done` throws goes to the error handler.
template <class Report, class Done>
class report_once {
 public:
  explicit report_once(Done&& done) : done_(std::move(done)) {}
  report_once(report_once&& other) noexcept(std::is_nothrow_move_constructible_v<Done>)
      : done_(std::move(other.done_)) {
    other.done_.reset();
  }
  report_once& operator=(report_once&&) = delete;
  ~report_once() {
    if (done_) (*this)(Report());
  }

  void operator()(Report&& report) noexcept {
    try {
      (*done_)(std::move(report));
    } catch (...) {
      report_failure(std::current_exception());
    }
    done_.reset();
  }

 private:
  std::optional<Done> done_;
};

}  // namespace heddle::detail
