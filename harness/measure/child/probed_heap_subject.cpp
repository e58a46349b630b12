#include <atomic>

#include "harness/measure/child/heap_gauge.h"
#include "harness/measure/child/passes.h"
#include "harness/measure/child/probed_memory.h"
#include "harness/measure/child/subjects.h"

namespace heaphammer {
namespace {

class ProbedHeapSubject : HeapListener {
 public:
  using GrowsByItself = void;

  ProbedHeapSubject(const Case& test, const HeapOptions& options) : test_(test), heap_(options) {
    heap_.AddListener(*this);
  }

  std::uint64_t WithMemory(auto use) {
    return heap_.options().needs_general_model() ? With<GeneralMutator>(use) : With<Mutator>(use);
  }

  void Settle() {
    heap_.Collect(CollectionKind::kFull);
    instrument_ = MakeInstrument(test_, gauge_.emplace(heap_));
  }

  void Report(Measurement& measured) { instrument_->Report(measured); }

 private:
  template <class Base>
  std::uint64_t With(auto use) {
    ProbedMemory<Base> memory(heap_);
    // Relaxed: the count changes only while this thread is stopped.
    Hooks hooks = {.poll = [&] { memory.Poll(); }, .pauses = [&] { return pauses_.load(std::memory_order_relaxed); }};
    // A plugin keeps its buffers, if it has any, to itself.
    if (!heap_.options().make_backend) hooks.refills = [&] { return memory.RefillMark(); };
    memory.SetProbe(instrument_->Attach(std::move(hooks)));
    return use(memory);
  }

  void OnPause(const Pause& /*pause*/) override { pauses_.fetch_add(1, std::memory_order_relaxed); }

  const Case& test_;
  std::atomic<std::uint64_t> pauses_ = 0;
  Heap heap_;
  std::optional<HeapGauge> gauge_;
  std::unique_ptr<Instrument> instrument_ = std::make_unique<Instrument>();  // The warm-up's.
};

}  // namespace

Measurement ProbeHeap(const Case& test, HeapOptions options) {
  options.diagnostics = {};  // The timed pass has written the logs and dumps.
  ProbedHeapSubject subject(test, options);
  return WarmUpAndMeasure(test, subject);
}

}  // namespace heaphammer
