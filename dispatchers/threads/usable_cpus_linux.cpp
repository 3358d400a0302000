#include <heddle/dispatchers/threads.hpp>

#include "cpu_quota.hpp"

#include <sched.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <sstream>

namespace heddle {

namespace {

using cpu_limit = std::optional<std::size_t>;

cpu_limit tighter(cpu_limit one, cpu_limit other) { return !one || (other && *other < *one) ? other : one; }

bool lists_cpu(const std::string& names) { return ("," + names + ",").contains(",cpu,"); }

// No quota is written "max" in version 2, which reads as zero, and "-1" in version 1.
cpu_limit quota_in(const std::string& folder, bool unified) {
  long long quota = 0;
  long long period = 0;
  if (unified) {
    std::ifstream(folder + "/cpu.max") >> quota >> period;
  } else {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return {};
  return static_cast<std::size_t>((quota + period - 1) / period);
}

/// The process's group, from lines of the form "number:controllers:path". Version 2 lists no controllers.
std::optional<std::string> own_group(const std::string& root, bool unified) {
  std::ifstream groups(root + "/proc/self/cgroup");
  std::string number;
  std::string controllers;
  std::string path;
  while (std::getline(groups, number, ':') && std::getline(groups, controllers, ':') && std::getline(groups, path)) {
    if (unified ? controllers.empty() : lists_cpu(controllers)) return path;
  }
  return {};
}

std::size_t cpus_in_affinity_mask() noexcept {
  // The kernel refuses a mask that is smaller than its own, and one set holds only 1,024 CPUs.
  std::array<cpu_set_t, 16> mask{};
  if (sched_getaffinity(0, sizeof mask, mask.data()) != 0) return std::thread::hardware_concurrency();
  return static_cast<std::size_t>(CPU_COUNT_S(sizeof mask, mask.data()));
}

}  // namespace

cpu_limit detail::cgroup_cpu_quota(const std::string& root) {
  cpu_limit tightest;
  std::ifstream mounts(root + "/proc/self/mountinfo");
  for (std::string line; std::getline(mounts, line);) {
    const std::size_t separator = line.find(" - cgroup");
    if (separator == std::string::npos) continue;
    std::string skipped;
    std::string top;  // The group that the mount shows at its top, which in a container may be the process's own.
    std::string mounted_at;
    std::string type;
    std::string options;
    std::istringstream(line) >> skipped >> skipped >> skipped >> top >> mounted_at;
    std::istringstream(line.substr(separator)) >> skipped >> type >> skipped >> options;
    const bool unified = type == "cgroup2";
    if (!unified && !lists_cpu(options)) continue;

    if (top == "/") top.clear();
    const std::optional<std::string> group = own_group(root, unified);
    if (!group || !(*group + "/").starts_with(top + "/")) continue;
    for (std::string below = group->substr(top.size());; below.erase(below.rfind('/'))) {
      tightest = tighter(tightest, quota_in(root + mounted_at + below, unified));
      if (below.empty()) break;
    }
  }
  return tightest;
}

std::size_t usable_cpus() {
  static const cpu_limit quota = detail::cgroup_cpu_quota();
  return std::max<std::size_t>(1, *tighter(cpus_in_affinity_mask(), quota));
}

}  // namespace heddle
