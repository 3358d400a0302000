#pragma once

#include <cstddef>
#include <optional>
#include <string>

namespace heddle::detail {

/// The tightest CPU quota on the process's cgroups, version 1 or 2, and on their ancestors, in CPUs rounded up.
/// `root` goes before every path that is read.
[[nodiscard]] std::optional<std::size_t> cgroup_cpu_quota(const std::string& root = {});

}  // namespace heddle::detail
