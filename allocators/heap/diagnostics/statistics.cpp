#include "allocators/heap/diagnostics/statistics.h"

namespace heaphammer {

void Statistics::OnCollection(const Collection& collection) {
  const bool minor = collection.kind == CollectionKind::kMinor;
  ++(minor ? counts_.minor_collections : counts_.full_collections);
  (minor ? counts_.minor_ns : counts_.full_ns) += collection.duration_ns;
  if (collection.compacted) ++counts_.compactions;
  if (const std::optional<ScavengeResult>& scavenge = collection.scavenge) {
    if (scavenge->promotion_failed()) ++counts_.promotion_failures;
    counts_.copied_bytes += scavenge->survivor_bytes() + scavenge->promoted_bytes();
    counts_.promoted_bytes += scavenge->promoted_bytes();
  }
}

void Statistics::OnPause(const Pause& pause) {
  ++counts_.pauses;
  counts_.total_pause_ns += pause.duration_ns;
  counts_.longest_pause_ns = std::max(counts_.longest_pause_ns, pause.longest_wait_ns());
}

HeapStats Statistics::Read(const World::Stop& stop) {
  spaces_.Measure(stop);
  const HeapUsage usage = spaces_.usage();
  return {counts_,
          stop.SumAllocationStats(),
          spaces_.eden_handed_out_bytes() - uncounted_eden_bytes_,
          usage,
          spaces_.old_largest_free_bytes(),
          spaces_.old_lost_bytes(),
          usage.handles.touched * HandlePool::kBytesPerHandle,
          synchronizer_.counts(stop)};
}

void Statistics::Reset(const World::Stop& stop) {
  spaces_.Measure(stop);
  stop.ResetAllocationStats();
  stop.TakeLongestThrottleNs();
  counts_ = {};
  synchronizer_.counts(stop) = {};
  uncounted_eden_bytes_ = spaces_.eden_handed_out_bytes();
}

}  // namespace heaphammer
