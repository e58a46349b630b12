#include "harness/measure/child/inlined_allocator.h"
#include "harness/measure/child/releasing_backend.h"
#include "harness/measure/child/subjects.h"
#include "workloads/native_memory.h"

namespace heaphammer {
namespace {

// Only for a contender that CanBeInlined.
struct InlinedSubject : ReleasingBackend {
  using ReleasingBackend::ReleasingBackend;

  std::uint64_t WithMemory(auto use) {
    return WithClient([&](Backend::Client& client) {
      NativeMemory<InlinedAllocator> memory(InlinedAllocator{static_cast<ReleasingLabFreeList::Client&>(client)});
      return use(memory);
    });
  }
};

}  // namespace

Measurement MeasureInlined(const TrialSpec& spec) {
  InlinedSubject subject(spec);
  return WarmUpAndMeasure(spec.test, subject);
}

}  // namespace heaphammer
