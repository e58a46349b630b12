#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace heaphammer {

// What one run of a command used, with all the processes that it started.
struct ProcessUsage {
  double user_seconds = 0;
  double system_seconds = 0;
  std::uint64_t minor_faults = 0;
  std::uint64_t major_faults = 0;
  int exit_status = 0;
  std::optional<std::uint64_t> processes{};
  std::optional<double> shim_seconds{};  // Of the run's time, what the shim under a plugin or a backend cost.
  // Point i is the most that was resident after time_us[i - 1] and up to time_us[i].
  std::vector<std::uint64_t> time_us{};
  std::vector<std::uint64_t> resident_bytes{};
};

void Keys(ProcessUsage& usage, auto&& key) {
  key("user_seconds", usage.user_seconds);
  key("system_seconds", usage.system_seconds);
  key("minor_faults", usage.minor_faults);
  key("major_faults", usage.major_faults);
  key("exit_status", usage.exit_status);
  key("processes", usage.processes);
  key("shim_seconds", usage.shim_seconds);
  key("time_us", usage.time_us);
  key("resident_bytes", usage.resident_bytes);
}

}  // namespace heaphammer
