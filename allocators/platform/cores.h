// How many threads can really run at once.
#pragma once

#include <filesystem>
#include <limits>

namespace heaphammer {

inline constexpr double kNoQuota = std::numeric_limits<double>::infinity();

// Those in this process's affinity mask.
int AllowedCores();

// The tightest quota, in cores, of this process's control groups and those above them. `root` is "/" outside tests.
double QuotaCores(const std::filesystem::path& root);

// The allowed cores, capped by the quota.
int UsableCores();

}  // namespace heaphammer
