#include "harness/sweep/smallest_heap.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <stdexcept>

#include "allocators/platform/range.h"
#include "harness/measure/contenders.h"

namespace heaphammer {
namespace {

constexpr std::uint64_t kHeapStepBytes = HeapOptions::kMinHeapBytes;
constexpr std::uint64_t kHeapResolution = 32;

}  // namespace

std::uint64_t SmallestHeapBytes(TrialSpec spec, const Probe& probe) {
  const auto status_in = [&](std::uint64_t steps) {
    spec.test.heap_bytes = steps * kHeapStepBytes;
    try {
      RequireHeap(spec.test, spec.contender);
    } catch (const std::invalid_argument&) {
      return TrialStatus::kOutOfMemory;  // The flags ask for more, as -Xmn may.
    }
    const TrialStatus status = probe(spec);
    if (status == TrialStatus::kMachineFault) {
      throw std::invalid_argument(
          "a limit of the machine stopped the search for the smallest heap; lift it, or give --heap in bytes");
    }
    return status;
  };
  constexpr std::uint64_t kMostSteps = HeapOptions::kMaxHeapBytes / kHeapStepBytes;
  std::uint64_t fails = 0;
  std::uint64_t works = spec.test.heap_bytes / kHeapStepBytes;
  for (TrialStatus status{}; (status = status_in(works)) != TrialStatus::kOk; works = std::min(2 * works, kMostSteps)) {
    if (status != TrialStatus::kOutOfMemory || works == kMostSteps) return 0;
    fails = works;
  }
  while (works - fails > std::max<std::uint64_t>(1, works / kHeapResolution)) {
    const auto geometric = static_cast<std::uint64_t>(std::sqrt(std::max<std::uint64_t>(fails, 1) * works));
    const std::uint64_t middle = std::max(geometric, fails + 1);
    (status_in(middle) == TrialStatus::kOk ? works : fails) = middle;
  }
  return works * kHeapStepBytes;
}

void SizeHeaps(Plan& plan, const Probe& probe) {
  std::map<Case, std::uint64_t> smallest;
  for (Case& test : plan.cases) {
    if (!test.heap_percent) continue;
    Case roomy = test;
    roomy.heap_percent.reset();
    roomy.measures = {};
    const auto [entry, is_new] = smallest.try_emplace(roomy);
    for (const Contender& contender : plan.contenders) {
      if (!is_new || !AllocatorOf(contender).bounded_by_heap()) continue;
      entry->second = std::max(entry->second, SmallestHeapBytes({roomy, contender}, probe));
    }
    // Where nothing works the heap stays roomy, and the trials show why.
    if (entry->second == 0) continue;
    const std::uint64_t bytes = AlignUp(entry->second * *test.heap_percent / 100, kHeapStepBytes);
    test.heap_bytes = std::min(bytes, HeapOptions::kMaxHeapBytes);
  }
}

}  // namespace heaphammer
