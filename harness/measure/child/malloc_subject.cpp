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
  static void Settle() {}
  static void Report(Measurement& /*measured*/) {}
};

}  // namespace

Measurement MeasureMalloc(const TrialSpec& spec) {
  MallocSubject subject;
  return WarmUpAndMeasure(spec.test.job, subject);
}

}  // namespace heaphammer
