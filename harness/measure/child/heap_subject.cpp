#include <vector>

#include "allocators/backends/plugin_backend.h"
#include "allocators/heap/diagnostics/full_collection_watch.h"
#include "harness/measure/child/passes.h"
#include "harness/measure/child/pauses.h"
#include "harness/measure/child/subjects.h"
#include "harness/measure/heap_setup.h"
#include "workloads/heap_memory.h"

namespace heaphammer {
namespace {

class HeapSubject : HeapListener {
 public:
  using GrowsByItself = void;

  explicit HeapSubject(const HeapOptions& options) : heap_(options) {
    heap_.AddListener(*this);
    heap_.AddListener(watch_);
  }

  std::optional<std::string> Diagnose() const {
    const std::optional diagnosis = watch_.Diagnose();
    return diagnosis ? std::optional(diagnosis->text) : std::nullopt;
  }

  std::uint64_t WithMemory(auto use) {
    if (heap_.options().needs_general_model()) {
      HeapMemory<GeneralMutator> memory(heap_);
      return use(memory);
    }
    HeapMemory<Mutator> memory(heap_);
    return use(memory);
  }

  void Settle() {
    heap_.Collect(CollectionKind::kFull);
    heap_.ResetStats();
    pauses_.clear();
    watch_.Reset();
    if (TrialLog().tellp() > 0) TrialLog() << "# the warm-up ends here\n";
  }

  void Report(Measurement& measured) {
    const HeapStats stats = heap_.Stats();
    measured.collections = {stats.minor_collections, stats.full_collections, stats.minor_ns, stats.full_ns};
    measured.contention = ContentionOf(stats.allocation);
    measured.frequent_full_cause = Diagnose();
    ReportPauses(pauses_, measured);
    measured.fragmentation = {.allocated_bytes = stats.eden_bytes,
                              .promoted_bytes = stats.promoted_bytes,
                              .buffer_waste_bytes = stats.allocation.buffer_waste_bytes,
                              .free_bytes = Excess(stats.usage.old.capacity_bytes, stats.usage.old.used_bytes),
                              .largest_free_bytes = stats.old_largest_free_bytes};
  }

 private:
  void OnPause(const Pause& pause) override { pauses_.push_back(pause); }

  std::vector<Pause> pauses_;
  FullCollectionWatch watch_;
  Heap heap_;
};

}  // namespace

Measurement MeasureHeap(const TrialSpec& spec, const std::optional<Plugin>& plugin) {
  HeapOptions options = HeapOptionsFor(spec.test, spec.contender);
  options.diagnostics.log = &TrialLog();
  if (plugin) options.make_backend = PluginBackend::Maker(*plugin, options.object_alignment_bytes);
  if (spec.test.measures.any()) return ProbeHeap(spec.test, options);
  HeapSubject subject(options);
  Measurement measured;
  try {
    measured = WarmUpAndMeasure(spec.test, subject);
  } catch (const OutOfMemoryError&) {
    if (const std::optional cause = subject.Diagnose()) throw ExplainedOutOfMemory(*cause);
    throw;
  }
  if (plugin) {
    // What goes on inside a plugin is not known.
    measured.contention.reset();
    measured.fragmentation->buffer_waste_bytes.reset();
  }
  return measured;
}

}  // namespace heaphammer
