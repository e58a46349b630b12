#include <fmt/core.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <new>

#include "allocators/platform/threads.h"
#include "allocators/platform/units.h"
#include "harness/measure/baselines.h"
#include "harness/measure/child/subjects.h"
#include "harness/measure/machine.h"

namespace heaphammer {
namespace {

Trial Attempt(const TrialSpec& spec, Measurement (*measure)(const TrialSpec&)) {
  ReserveThreads(spec.test.job.threads);
  try {
    Measurement measured = measure(spec);
    measured.peak_rss_bytes = PeakResidentBytes();
    measured.cores = UsableCores();
    measured.malloc_library = ServingMalloc();
    return {.spec = spec, .measured = measured};
  } catch (const std::bad_alloc&) {
    const Baseline* baseline = FindBaseline(spec.contender.backend);
    if (baseline != nullptr && !baseline->collects) return {spec, TrialStatus::kOutOfMemory, "malloc returned null"};
    return {spec, TrialStatus::kOutOfMemory,
            fmt::format("a heap of {} is too small", FormatSize(spec.test.heap_bytes))};
  }
}

}  // namespace

int ServeTrial(Measurement (*measure)(const TrialSpec&)) {
  // If the machine runs out of memory, the kernel should end this process and not one of the user's.
  std::ofstream("/proc/self/oom_score_adj") << 1000;
  try {
    fmt::print("{}\n", FormatTrial(Attempt(ParseTrial(ReadWholeFile("/dev/stdin")).spec, measure)));
    // Static destructors would have oneTBB's last worker free its tables, which ThreadSanitizer takes for a race.
    std::_Exit(std::fflush(stdout) == 0 ? 0 : 1);
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 1;
  }
}

}  // namespace heaphammer
