#pragma once

#include <utility>

#include "harness/measure/child/probe.h"
#include "workloads/heap_memory.h"

namespace heaphammer {

// The heap's Memory, with a probe around each allocation. Those are out of line, which keeps workloads quick to
// compile.
template <class Base>
class ProbedMemory : public HeapMemory<Base> {
 public:
  using HeapMemory<Base>::HeapMemory;

  // Needed before the first allocation.
  void SetProbe(Probe& probe) { probe_ = &probe; }

  // Changes whenever this thread takes a buffer, or opens or zeroes a window in the one that it has.
  std::uint64_t RefillMark() const { return this->window_changes() + (this->allocation_stats().refills << 32); }

  template <class T, class... Arguments>
  [[gnu::noinline]] Ref<T> New(Arguments&&... arguments) {
    probe_->BeforeAllocation();
    const Ref<T> object = Base::template New<T>(std::forward<Arguments>(arguments)...);
    probe_->AfterAllocation();
    return object;
  }

  template <class E>
  [[gnu::noinline]] Ref<Array<E>> NewArray(std::size_t length) {
    probe_->BeforeAllocation();
    const Ref<Array<E>> array = Base::template NewArray<E>(length);
    probe_->AfterAllocation();
    return array;
  }

  template <class E>
  [[gnu::noinline]] Ref<Array<E>> NewUnzeroedArray(std::size_t length) {
    probe_->BeforeAllocation();
    const Ref<Array<E>> array = Base::template NewUnzeroedArray<E>(length);
    probe_->AfterAllocation();
    return array;
  }

 private:
  Probe* probe_ = nullptr;
};

}  // namespace heaphammer
