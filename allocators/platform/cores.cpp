#include "allocators/platform/cores.h"

#include <sched.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <string>

namespace heaphammer {
namespace {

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
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string id, controllers, path;
       std::getline(groups, id, ':') && std::getline(groups, controllers, ':') && std::getline(groups, path);) {
    std::filesystem::path group = root / "sys/fs/cgroup" / controllers;
    cores = std::min(cores, QuotaOfGroup(group));
    for (const auto& name : std::filesystem::path(path).relative_path()) {
      cores = std::min(cores, QuotaOfGroup(group /= name));
    }
  }
  return cores;
}

int UsableCores() {
  static const double kQuota = std::ceil(QuotaCores("/"));
  return static_cast<int>(std::min<double>(AllowedCores(), kQuota));
}

}  // namespace heaphammer
