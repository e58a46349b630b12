#include "harness/measure/child/called_allocator.h"
#include "harness/measure/child/passes.h"

namespace heaphammer {
namespace {

struct CalledSubject {
  std::uint64_t WithMemory(auto use) {
    return source.WithAllocator([&](CalledAllocator allocator) {
      NativeMemory<CalledAllocator> memory(allocator);
      return use(memory);
    });
  }
  void Settle() { source.Settle(); }
  void Report(Measurement& measured) { source.Report(measured); }

  CalledSource& source;
};

}  // namespace

Measurement MeasureCalled(const Case& test, CalledSource& source) {
  CalledSubject subject{source};
  return WarmUpAndMeasure(test, subject);
}

}  // namespace heaphammer
