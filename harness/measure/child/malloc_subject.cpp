#include "harness/measure/child/malloc_statistics.h"
#include "harness/measure/child/passes.h"
#include "harness/measure/child/subjects.h"
#include "workloads/native_memory.h"

namespace heaphammer {
namespace {

struct MallocSubject {
  static std::uint64_t WithMemory(auto use) {
    NativeMemory<MallocAllocator> memory;
    return use(memory);
  }
  void Settle() { counters.emplace(); }
  void Report(Measurement& measured) const { measured.contention = counters->Read(); }

  std::optional<MallocCounters> counters;
};

}  // namespace

Measurement MeasureMalloc(const TrialSpec& spec) {
  MallocSubject subject;
  return WarmUpAndMeasure(spec.test, subject);
}

}  // namespace heaphammer
