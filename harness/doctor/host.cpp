#include "harness/doctor/host.h"

#include <fmt/core.h>

#include <algorithm>

#include "allocators/platform/cores.h"
#include "allocators/platform/units.h"
#include "harness/measure/heap_setup.h"
#include "harness/measure/machine.h"

namespace heaphammer::doctor {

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

Diagnosis DiagnoseMemory(const std::filesystem::path& root) {
  const std::optional<std::uint64_t> limit = MemoryLimitBytes(root);
  if (!limit) return {"memory", Health::kOk, "no control group limits it"};
  const std::uint64_t heap_bytes = LargestDefaultHeapBytes(*limit);
  return {"memory", heap_bytes < HeapOptions().heap_bytes ? Health::kWarning : Health::kOk,
          fmt::format("a limit of {}, so no default heap is over {}", FormatSize(*limit), FormatSize(heap_bytes))};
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
