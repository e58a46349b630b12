#include "harness/measure/contenders.h"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "allocators/backends/catalog.h"
#include "harness/support/installation.h"

namespace heaphammer {

std::vector<std::string> BackendNames() {
  std::vector<std::string> names;
  for (const BackendInfo& backend : BuiltInBackends()) names.emplace_back(backend.name);
  for (const Baseline& baseline : Baselines()) names.emplace_back(baseline.name);
  return names;
}

std::vector<Reclaim> RegimesOf(std::string_view backend) {
  if (const Baseline* baseline = FindBaseline(backend)) return {baseline->collects ? Reclaim::kGc : Reclaim::kFree};
  if (const BackendInfo* built_in = FindBackend(backend)) {
    if (built_in->make_releasing == nullptr) return {Reclaim::kGc};
    return {Reclaim::kGc, Reclaim::kFree};
  }
  throw std::invalid_argument(
      fmt::format("unknown backend '{}'; use {} or all", backend, fmt::join(BackendNames(), ", ")));
}

std::string TrialProgramOf(std::string_view backend) {
  const Baseline* baseline = FindBaseline(backend);
  return baseline != nullptr && baseline->collects ? fmt::format("trial-{}", backend) : "trial";
}

bool IsInstalled(const Baseline& baseline) {
  return LocateLibrary(baseline) && std::filesystem::exists(LibexecPath(TrialProgramOf(baseline.name)));
}

std::optional<std::string> WhyUnsupported(const Contender& contender, Flavour flavour) {
  const std::vector<Reclaim> regimes = RegimesOf(contender.backend);
  if (std::ranges::count(regimes, contender.reclaim) == 0) {
    return fmt::format("it runs only under --reclaim {}", NameOf(regimes.front()));
  }
  const Baseline* baseline = FindBaseline(contender.backend);
  if (baseline == nullptr || flavour == Flavour::kPlain) return std::nullopt;
  return baseline->collects ? "a sanitizer cannot see into this collector"
                            : "the sanitizer's malloc would serve instead";
}

}  // namespace heaphammer
