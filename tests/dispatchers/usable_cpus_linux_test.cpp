#include <heddle/dispatchers/threads.hpp>

#include "../../dispatchers/threads/cpu_quota.hpp"

#include <doctest/doctest.h>

#include <sched.h>
#include <sys/stat.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <utility>
#include <vector>

namespace {

/// The quota on a machine that has these files. Zero stands for none.
std::size_t quota_with(const std::vector<std::pair<std::string, std::string>>& files) {
  std::string root = P_tmpdir "/heddle-cgroup-XXXXXX";
  REQUIRE(mkdtemp(root.data()) != nullptr);
  std::vector<std::string> made{root};
  for (const auto& [path, text] : files) {
    for (std::size_t slash = path.find('/', 1); slash != std::string::npos; slash = path.find('/', slash + 1)) {
      const std::string folder = root + path.substr(0, slash);
      if (mkdir(folder.c_str(), 0700) == 0) made.push_back(folder);
    }
    std::ofstream(made.emplace_back(root + path)) << text << '\n';
  }
  const std::size_t quota = heddle::detail::cgroup_cpu_quota(root).value_or(0);
  for (auto path = made.rbegin(); path != made.rend(); ++path) std::remove(path->c_str());
  return quota;
}

}  // namespace

TEST_CASE("the CPU quota of cgroup v2 is the tightest on the way to the top, rounded up") {
  const auto quota = [](const char* outer, const char* inner) {
    return quota_with({{"/proc/self/mountinfo", "30 23 0:26 / /cg rw,nosuid shared:4 - cgroup2 cgroup2 rw"},
                       {"/proc/self/cgroup", "0::/pod/app"},
                       {"/cg/pod/cpu.max", outer},
                       {"/cg/pod/app/cpu.max", inner}});
  };
  CHECK(quota("max 100000", "max 100000") == 0);
  CHECK(quota("max 100000", "250000 100000") == 3);
  CHECK(quota("200000 100000", "800000 100000") == 2);
  CHECK(quota("200000 100000", "5000 100000") == 1);
}

TEST_CASE("the CPU quota of cgroup v1 is found in a container, whose mount starts at its own group") {
  const auto quota = [](const char* microseconds) {
    return quota_with({{"/proc/self/mountinfo",
                        "40 30 0:31 /docker/a /cg/cpuset ro - cgroup cgroup rw,cpuset\n"
                        "41 30 0:32 /docker/a /cg/cpu,cpuacct ro - cgroup cgroup rw,cpu,cpuacct"},
                       {"/proc/self/cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/docker/a\n0::/"},
                       {"/cg/cpu,cpuacct/cpu.cfs_quota_us", microseconds},
                       {"/cg/cpu,cpuacct/cpu.cfs_period_us", "100000"}});
  };
  CHECK(quota("-1") == 0);
  CHECK(quota("400000") == 4);
}

TEST_CASE("a machine without cgroups has no CPU quota") { CHECK(quota_with({}) == 0); }

TEST_CASE("the usable CPUs follow the affinity mask") {
  std::size_t usable = 0;
  std::thread([&] {
    cpu_set_t only_this{};
    CPU_SET(sched_getcpu(), &only_this);
    if (sched_setaffinity(0, sizeof only_this, &only_this) == 0) usable = heddle::usable_cpus();
  }).join();
  CHECK(usable == 1);
}
