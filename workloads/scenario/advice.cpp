#include "workloads/scenario/advice.h"

#include <algorithm>
#include <tuple>

#include "allocators/heap/flags.h"
#include "allocators/platform/cores.h"

namespace heaphammer::scenario {
namespace {

using FlagList = std::vector<std::string>;

constexpr std::size_t kMostRemediesInSameHeap = 3;

// A heap that is tried takes real memory, and the kernel would kill the process at its control group's limit.
std::size_t LargestTriedHeapBytes() {
  return std::min<std::size_t>(4 * kGiB, MemoryLimitBytes("/").value_or(SIZE_MAX) / 2);
}

std::vector<FlagList> Candidates(const Program& program, const HeapOptions& options) {
  const std::size_t heap = UsableHeapBytes(options);
  const std::size_t young = heap - FixedSizes(options).old_bytes;
  const auto xmn = [&](std::size_t bytes) {
    return "-Xmn" + FormatSize(AlignDown(bytes, bytes >= 8 * kMiB ? kMiB : Generations::kSpaceGranuleBytes));
  };
  const unsigned ratio = options.survivor_ratio.value_or(8);
  const std::string larger_young = xmn((young + heap) / 2);
  std::vector<FlagList> candidates = {{xmn(young / 2)}, {larger_young}};
  if (ratio > 3) candidates.push_back({"-XX:SurvivorRatio=" + std::to_string(ratio / 2)});
  if (ratio > 1) candidates.push_back({"-XX:SurvivorRatio=1"});
  if (ratio > 1) candidates.push_back({larger_young, "-XX:SurvivorRatio=1"});
  candidates.push_back({"-XX:SurvivorRatio=" + std::to_string(4 * ratio)});
  if (options.target_survivor_percent < 90) candidates.push_back({"-XX:TargetSurvivorRatio=90"});
  if (options.max_tenuring_threshold < MarkWord::kMaxAge) candidates.push_back({"-XX:MaxTenuringThreshold=15"});
  if (options.effective_pretenure_bytes() != SIZE_MAX) candidates.push_back({"-XX:PretenureSizeThreshold=0"});
  if (options.collectors.mark_sweep) candidates.push_back({"-XX:-UseConcMarkSweepGC"});
  if (!options.disable_explicit_collection && program.Find({Op::kCollect}) != nullptr) {
    candidates.push_back({"-XX:+DisableExplicitGC"});
  }
  for (const std::size_t factor : {2, 4}) {
    if (factor * heap > LargestTriedHeapBytes()) break;
    const std::string xmx = "-Xmx" + FormatSize(factor * heap);
    candidates.push_back({xmx});
    if (options.young_bytes) candidates.push_back({xmx, xmn(factor * young)});
  }
  return candidates;
}

// Other flags can make a scenario run for ever, as when it waits for a reference to be cleared. A run that has had as
// many full collections as the first cannot be better, unless the first ran out of memory and so stopped early.
RunOptions LimitsAfter(const Outcome& outcome) {
  const std::uint64_t steps = outcome.tracing->steps;
  const std::uint64_t fulls = outcome.tracing->stats.full_collections;
  if (outcome.out_of_memory) return {.max_steps = 20 * steps + 100'000, .max_full_collections = 20 * fulls + 100};
  return {.max_steps = 2 * steps + 1'000, .max_full_collections = fulls};
}

std::optional<Remedy> Try(const Program& program, HeapOptions options, const FlagList& flags, const Outcome& before) {
  options.diagnostics = {};
  try {
    for (const std::string& flag : flags) ApplyFlag(options, flag);
    Observer silence;
    const Outcome after = Run(program, options, Regime::kTracing, silence, LimitsAfter(before));
    const HeapStats& stats = after.tracing->stats;
    const bool fewer = stats.full_collections < before.tracing->stats.full_collections;
    if (after.out_of_memory || !(fewer || before.out_of_memory)) return std::nullopt;
    return Remedy{flags, UsableHeapBytes(options), stats.minor_collections, stats.full_collections};
  } catch (const std::invalid_argument&) {
    return std::nullopt;  // The flags do not suit the heap's size, or the run failed or reached a limit.
  }
}

}  // namespace

Advice TryRemedies(const Program& program, const HeapOptions& options, const Outcome& outcome) {
  const std::vector candidates = Candidates(program, options);
  std::vector<Remedy> helped;
  for (const FlagList& flags : candidates) {
    if (std::optional remedy = Try(program, options, flags, outcome)) helped.push_back(std::move(*remedy));
  }
  std::ranges::sort(helped, {}, [](const Remedy& remedy) {
    return std::tuple(remedy.heap_bytes, remedy.full_collections, remedy.flags.size(), remedy.minor_collections,
                      remedy.flags);
  });
  Advice advice = {candidates.size()};
  for (const Remedy& remedy : helped) {
    const bool larger_heap = remedy.heap_bytes > UsableHeapBytes(options);
    if (larger_heap || advice.remedies.size() < kMostRemediesInSameHeap) advice.remedies.push_back(remedy);
    if (larger_heap) break;
  }
  return advice;
}

}  // namespace heaphammer::scenario
