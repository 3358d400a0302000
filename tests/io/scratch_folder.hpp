#pragma once

#include <ftw.h>

#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <string>

/// A new folder, which is removed with all that is in it.
class scratch_folder {
 public:
  scratch_folder() {
    if (::mkdtemp(path_.data()) == nullptr) throw std::runtime_error("cannot make " + path_);
  }
  scratch_folder(const scratch_folder&) = delete;
  scratch_folder& operator=(const scratch_folder&) = delete;
  ~scratch_folder() {
    const auto erase = [](const char* path, const struct stat*, int, FTW*) { return std::remove(path); };
    ::nftw(path_.c_str(), erase, 4, FTW_DEPTH | FTW_PHYS);
  }

  [[nodiscard]] std::string operator/(const std::string& name) const { return path_ + '/' + name; }

 private:
  std::string path_ = "/tmp/heddle-XXXXXX";
};
