#pragma once

namespace heddle::detail {

/// While this lives, `std::uncaught_exceptions()` is one higher, so a guard that is destroyed rolls back.
class unwinding {
 public:
  explicit unwinding(bool raised = true) noexcept : count_(raised ? raise() : nullptr) {}
  unwinding(const unwinding&) = delete;
  unwinding& operator=(const unwinding&) = delete;
  ~unwinding() {
    if (count_ != nullptr) --*count_;
  }

 private:
  static unsigned* raise() noexcept;

  unsigned* count_;
};

}  // namespace heddle::detail
