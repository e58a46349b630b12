// How many threads can really run at once, and how much memory they may use.
#pragma once

#include <cstdint>
#include <filesystem>
#include <limits>
#include <optional>

namespace heaphammer {

inline constexpr double kNoQuota = std::numeric_limits<double>::infinity();

// Those in this process's affinity mask.
int AllowedCores();

// The tightest quota, in cores, of this process's control groups and those above them. `root` is "/" outside tests.
double QuotaCores(const std::filesystem::path& root);

// The allowed cores, capped by the quota.
int UsableCores();

// The tightest limit on the memory of this process's control groups and those above them, if any has one.
std::optional<std::uint64_t> MemoryLimitBytes(const std::filesystem::path& root);

}  // namespace heaphammer
