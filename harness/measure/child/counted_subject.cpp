#include <atomic>

#include "harness/measure/child/called_allocator.h"
#include "harness/measure/child/passes.h"
#include "workloads/counted_memory.h"

namespace heaphammer {
namespace {

class CountedSubject {
 public:
  explicit CountedSubject(CalledSource& source) : source_(source) {}

  std::uint64_t WithMemory(auto use) {
    return source_.WithAllocator([&](CalledAllocator allocator) {
      CountedMemory<CalledAllocator> memory(allocator);
      const std::uint64_t checksum = use(memory);
      memory.Poll();
      leaked_bytes_ += memory.balance_bytes();
      return checksum;
    });
  }

  void Settle() {
    source_.Settle();
    leaked_bytes_ = 0;
  }

  void Report(Measurement& measured) {
    source_.Report(measured);
    measured.leaked_bytes = leaked_bytes_;
  }

 private:
  CalledSource& source_;
  std::atomic<std::uint64_t> leaked_bytes_ = 0;
};

}  // namespace

Measurement MeasureCounted(const Case& test, CalledSource& source) {
  CountedSubject subject(source);
  return WarmUpAndMeasure(test, subject);
}

}  // namespace heaphammer
