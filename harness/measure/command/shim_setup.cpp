#include "harness/measure/command/shim_setup.h"

#include <system_error>

#include "allocators/platform/range.h"
#include "harness/support/installation.h"
#include "harness/support/process.h"

namespace heaphammer::command {
namespace {

Preload Shim(const std::string& plugin, std::uint64_t heap_bytes) {
  return {PreloadablePath("shim.so"),
          {{kPluginVariable, plugin}, {kRegionVariable, std::to_string(AlignDown(heap_bytes, kPageBytes))}}};
}

double MeasureCallNs() {
  Preload shim = Shim("", kPageBytes);  // The probe is its own plugin.
  shim.environment["LD_PRELOAD"] = shim.malloc_library;
  const ProcessResult probe = RunProcess({.arguments = {LibexecPath("shim-probe")}, .environment = shim.environment});
  if (!probe.ok()) throw std::system_error(ECANCELED, std::generic_category(), "cannot time the shim: " + probe.errors);
  return std::stod(probe.output);
}

}  // namespace

Preload PreloadFor(const Serving& serving, std::uint64_t heap_bytes) {
  if (!serving.malloc_library.empty()) return {std::filesystem::absolute(serving.malloc_library), serving.environment};
  Preload shim =
      Shim(serving.backend.empty() ? std::filesystem::absolute(serving.plugin_library) : LibexecPath("backends.so"),
           heap_bytes);
  shim.environment[kBackendVariable] = serving.backend;
  shim.environment.insert(serving.environment.begin(), serving.environment.end());
  return shim;
}

double ShimSeconds(const Outcome& run) {
  static const double kCallNs = MeasureCallNs();
  return (static_cast<double>(run.shim_set_up_ns) + static_cast<double>(run.shim_calls) * kCallNs) / 1e9;
}

bool RefusesWhenEmpty(const Preload& shim, std::uint64_t bytes, std::chrono::milliseconds timeout) {
  const Launch probe = {LibexecPath("shim-probe"), {"shim-probe", std::to_string(bytes)}};
  return Supervise(probe, shim, Watch::kTimed, timeout).trouble.kind == Notice::Kind::kRefused;
}

}  // namespace heaphammer::command
