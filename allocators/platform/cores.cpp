#include "allocators/platform/cores.h"

#include <sched.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <string>
#include <vector>

namespace heaphammer {
namespace {

// The folders of this process's control groups and of those above them. In a container some of them do not exist, since
// its own group is mounted as the topmost.
std::vector<std::filesystem::path> EnclosingGroups(const std::filesystem::path& root) {
  std::vector<std::filesystem::path> groups;
  std::ifstream memberships(root / "proc/self/cgroup");
  for (std::string id, controllers, path; std::getline(memberships, id, ':') &&
                                          std::getline(memberships, controllers, ':') &&
                                          std::getline(memberships, path);) {
    groups.push_back(root / "sys/fs/cgroup" / controllers);
    for (const auto& name : std::filesystem::path(path).relative_path()) groups.push_back(groups.back() / name);
  }
  return groups;
}

// Version 2 of control groups keeps both numbers in one file, and version 1 in two. No quota is "max" or -1.
double QuotaOfGroup(const std::filesystem::path& group) {
  double quota_us = 0;
  double period_us = 0;
  const bool read = std::ifstream(group / "cpu.max") >> quota_us >> period_us ||
                    (std::ifstream(group / "cpu.cfs_quota_us") >> quota_us &&
                     std::ifstream(group / "cpu.cfs_period_us") >> period_us);
  return read && quota_us > 0 ? quota_us / period_us : kNoQuota;
}

}  // namespace

int AllowedCores() {
  cpu_set_t allowed;
  // It fails only on a machine with more cores than the set can hold.
  return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : CPU_SETSIZE;
}

double QuotaCores(const std::filesystem::path& root) {
  double cores = kNoQuota;
  for (const auto& group : EnclosingGroups(root)) cores = std::min(cores, QuotaOfGroup(group));
  return cores;
}

int UsableCores() {
  static const double kQuota = std::ceil(QuotaCores("/"));
  return static_cast<int>(std::min<double>(AllowedCores(), kQuota));
}

std::optional<std::uint64_t> MemoryLimitBytes(const std::filesystem::path& root) {
  // For no limit, version 2 of control groups says "max", and version 1 gives a number just under 2^63.
  constexpr std::uint64_t kNoLimit = std::uint64_t{1} << 62;
  std::uint64_t limit = kNoLimit;
  for (const auto& group : EnclosingGroups(root)) {
    // A group that passes memory.high is not killed, but it is slowed down.
    for (const char* const file : {"memory.max", "memory.high", "memory.limit_in_bytes"}) {
      if (std::uint64_t bytes = 0; std::ifstream(group / file) >> bytes) limit = std::min(limit, bytes);
    }
  }
  return limit < kNoLimit ? std::optional(limit) : std::nullopt;
}

}  // namespace heaphammer
