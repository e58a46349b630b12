#include "harness/measure/contenders.h"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "allocators/backends/catalog.h"
#include "allocators/platform/suggestion.h"
#include "harness/measure/hotspot.h"
#include "harness/measure/user_allocator.h"
#include "harness/support/installation.h"
#include "workloads/catalog.h"
#include "workloads/scenario/workload.h"

namespace heaphammer {

std::vector<std::string> BackendNames() {
  std::vector<std::string> names;
  for (const BackendInfo& backend : BuiltInBackends()) names.emplace_back(backend.name);
  for (const Baseline& baseline : Baselines()) names.emplace_back(baseline.name);
  return names;
}

std::vector<Reclaim> RegimesOf(std::string_view backend) {
  using enum Reclaim;
  if (const Baseline* baseline = FindBaseline(backend)) {
    return baseline->collects ? std::vector{kGc} : std::vector{kFree, kCount};
  }
  if (FindHotSpot(backend) != nullptr) return {kGc};
  if (const BackendInfo* built_in = FindBackend(backend)) {
    return built_in->make_releasing == nullptr ? std::vector{kGc} : std::vector{kGc, kFree, kCount};
  }
  if (NamesAllocatorFile(backend)) {
    const UserAllocator& users = UserAllocatorOf(std::string(backend));
    if (!users.is_plugin) return {kFree, kCount};
    return users.releases ? std::vector{kFree, kGc, kCount} : std::vector{kGc};
  }
  std::vector<std::string> names = BackendNames();
  for (const HotSpot& hotspot : HotSpots()) names.emplace_back(hotspot.name);
  throw std::invalid_argument(
      fmt::format("unknown backend '{}'{}; use {}, all, a hotspot-* of `list`, or a .c, .cpp or .so file", backend,
                  DidYouMean(backend, names), fmt::join(BackendNames(), ", ")));
}

bool UsesGenerationalHeap(const Contender& contender) {
  return contender.reclaim == Reclaim::kGc && FindBaseline(contender.backend) == nullptr &&
         FindHotSpot(contender.backend) == nullptr;
}

bool CanBeInlined(const Contender& contender) {
  return contender.backend == "lab-freelist" && contender.reclaim == Reclaim::kFree;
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
    return fmt::format("it runs only under --reclaim {}{}", NameOf(regimes.front()),
                       regimes.back() == Reclaim::kCount ? " or count" : "");
  }
  if (NamesAllocatorFile(contender.backend)) return WhyNotSanitized(contender.backend, flavour);
  const Baseline* baseline = FindBaseline(contender.backend);
  if (baseline == nullptr || flavour == Flavour::kPlain) return std::nullopt;
  return baseline->collects ? "a sanitizer cannot see into this collector"
                            : "the sanitizer's malloc would serve instead";
}

std::optional<std::string> WhyUnsupported(const TrialSpec& spec) {
  if (FindHotSpot(spec.contender.backend) != nullptr) {
    if (!HotSpotHasWorkload(spec.test.job.workload)) return "only the four reference workloads are written in Java";
    if (spec.test.flavour != Flavour::kPlain) return "a sanitizer cannot see into a JVM";
  }
  const Needs needs = FindWorkload(spec.test.job.workload).needs;
  if (needs == Needs::kGenerationalHeap && !UsesGenerationalHeap(spec.contender)) {
    return "this workload needs the generational heap";
  }
  if (needs == Needs::kAutomaticReclamation && spec.contender.reclaim == Reclaim::kFree) {
    return "this workload cannot tell when to free; use --reclaim gc or count";
  }
  if (scenario::NamesScenario(spec.test.job.workload) && !UsesGenerationalHeap(spec.contender) &&
      (spec.contender.reclaim != Reclaim::kCount || !scenario::Workload(spec.test.job).countable())) {
    return "this scenario needs the generational heap";
  }
  return WhyUnsupported(spec.contender, spec.test.flavour);
}

}  // namespace heaphammer
