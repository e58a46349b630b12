#include "allocators/heap/events.h"

namespace heaphammer {

void CollectionCounts::Add(const Collection& collection) {
  const bool minor = collection.kind == CollectionKind::kMinor;
  ++(minor ? minor_collections : full_collections);
  (minor ? minor_ns : full_ns) += collection.duration_ns;
  if (collection.compacted) ++compactions;
  if (const std::optional<ScavengeResult>& scavenge = collection.scavenge) {
    if (scavenge->stranded_bytes > 0) ++promotion_failures;
    copied_bytes += scavenge->survivor_bytes() + scavenge->promoted_bytes();
    promoted_bytes += scavenge->promoted_bytes();
  }
}

void CollectionCounts::Add(const Pause& pause) {
  ++pauses;
  total_pause_ns += pause.duration_ns;
  longest_pause_ns = std::max(longest_pause_ns, pause.duration_ns);
}

}  // namespace heaphammer
