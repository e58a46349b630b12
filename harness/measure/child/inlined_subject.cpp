#include "allocators/backends/lab_freelist_releasing.h"
#include "harness/measure/child/releasing_backend.h"
#include "harness/measure/child/subjects.h"
#include "workloads/native_memory.h"

namespace heaphammer {
namespace {

struct InlinedAllocator {
  static constexpr bool kFrees = true;

  void* Allocate(std::size_t bytes, Contents /*contents*/) { return client.Allocate(AlignUp(bytes, kWordBytes)); }
  void Release(void* block, std::size_t bytes) { client.Release(block, AlignUp(bytes, kWordBytes)); }

  ReleasingLabFreeList::Client& client;
};

struct InlinedSubject : ReleasingBackend {
  using ReleasingBackend::ReleasingBackend;

  std::uint64_t WithMemory(auto use) {
    return WithClient([&](Backend::Client& client) {
      NativeMemory<InlinedAllocator> memory(InlinedAllocator{dynamic_cast<ReleasingLabFreeList::Client&>(client)});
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
