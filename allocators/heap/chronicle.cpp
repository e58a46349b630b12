#include "allocators/heap/chronicle.h"

namespace heaphammer {

void Chronicle::Record(const Collection& collection) {
  const bool minor = collection.kind == CollectionKind::kMinor;
  ++(minor ? counts_.minor_collections : counts_.full_collections);
  (minor ? counts_.minor_ns : counts_.full_ns) += collection.duration_ns;
  if (collection.compacted) ++counts_.compactions;
  if (const std::optional<ScavengeResult>& scavenge = collection.scavenge) {
    if (scavenge->stranded_bytes > 0) ++counts_.promotion_failures;
    counts_.copied_bytes += scavenge->survivor_bytes() + scavenge->promoted_bytes();
    counts_.promoted_bytes += scavenge->promoted_bytes();
  }
  for (HeapListener* const listener : listeners_) listener->OnCollection(collection);
}

void Chronicle::RecordPause(const World::Stop& stop) {
  const Pause pause = {stop.requested_ns(), stop.reached_ns() - stop.requested_ns(), NowNs() - stop.requested_ns()};
  ++counts_.pauses;
  counts_.total_pause_ns += pause.duration_ns;
  counts_.longest_pause_ns = std::max(counts_.longest_pause_ns, pause.duration_ns);
  for (HeapListener* const listener : listeners_) listener->OnPause(pause);
}

}  // namespace heaphammer
