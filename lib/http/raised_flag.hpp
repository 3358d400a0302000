#pragma once

namespace heddle::http::detail {

/// Sets a flag for as long as it lives, so that cancellation cannot leave it set.
class raised_flag {
 public:
  explicit raised_flag(bool& flag) : flag_(flag) { flag_ = true; }
  raised_flag(const raised_flag&) = delete;
  raised_flag& operator=(const raised_flag&) = delete;
  ~raised_flag() { flag_ = false; }

 private:
  bool& flag_;
};

}  // namespace heddle::http::detail
