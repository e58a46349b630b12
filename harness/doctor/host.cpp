#include "harness/doctor/host.h"

#include <fmt/core.h>
#include <sched.h>

#include <algorithm>
#include <fstream>
#include <limits>
#include <sstream>

#include "harness/measure/machine.h"
#include "harness/support/file_descriptor.h"

namespace heaphammer::doctor {
namespace {

constexpr double kNoQuota = std::numeric_limits<double>::infinity();

// Version 2 of control groups keeps both numbers in one file, and version 1 in two. No quota is "max" or -1.
double QuotaOfGroup(const std::filesystem::path& group) {
  std::istringstream numbers(ReadWholeFile(group / "cpu.max") + ReadWholeFile(group / "cpu.cfs_quota_us") +
                             ReadWholeFile(group / "cpu.cfs_period_us"));
  double quota_us = 0;
  double period_us = 0;
  return numbers >> quota_us >> period_us && quota_us > 0 ? quota_us / period_us : kNoQuota;
}

// The tightest quota, in cores, of this process's control groups and those above them.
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

}  // namespace

int AllowedCores() {
  cpu_set_t allowed;
  CheckCall(sched_getaffinity(0, sizeof allowed, &allowed), "sched_getaffinity");
  return CPU_COUNT(&allowed);
}

Diagnosis DiagnoseCores(int allowed, const std::filesystem::path& root) {
  const double quota = QuotaCores(root);
  const std::string found =
      fmt::format("{} allowed, {}", allowed, quota == kNoQuota ? "no quota" : fmt::format("a quota of {:.3g}", quota));
  if (std::min<double>(allowed, quota) < 2) {
    return {"cores", Health::kWarning, found + ": threads will take turns, so contention cannot be measured"};
  }
  if (quota < allowed) {
    return {"cores", Health::kWarning,
            fmt::format("{}: more threads than that are throttled; use taskset to keep to {} cores", found,
                        static_cast<int>(quota))};
  }
  return {"cores", Health::kOk, found};
}

Diagnosis DiagnoseHugePages(const std::filesystem::path& root) {
  constexpr std::string_view kSetting = "sys/kernel/mm/transparent_hugepage/enabled";
  const auto lacking = [](std::string_view why) {
    return Diagnosis{"huge pages", Health::kWarning, fmt::format("{}; large heaps will be slower", why)};
  };
  const std::string modes = ReadWholeFile(root / kSetting);
  if (modes.empty()) return lacking("this kernel has no transparent huge pages");
  if (ReadWholeFile(root / "proc/self/status").find("THP_enabled:\t0") != std::string::npos) {
    return lacking("a parent process turned them off with PR_SET_THP_DISABLE");
  }
  if (modes.find("[always]") != std::string::npos) return {"huge pages", Health::kOk, "always"};
  if (modes.find("[madvise]") != std::string::npos) {
    return {"huge pages", Health::kOk, "madvise: only for allocators that ask, as the heap does"};
  }
  return lacking(fmt::format("off until madvise or always is written to /{}", kSetting));
}

}  // namespace heaphammer::doctor
