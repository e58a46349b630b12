#include "harness/measure/child/heap_gauge.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "allocators/heap/diagnostics/object_graph.h"
#include "allocators/platform/range.h"
#include "harness/measure/child/holes.h"

namespace heaphammer {
namespace {

// Visits each object as the trace finds it. Going through the finished set instead would scan a bit for every word
// below the last object, and Eden lies above all that is reserved for the old generation.
void ForEachLiveObject(const HeapView& view, auto visit) {
  ObjectSet found(view);
  std::vector<WordIndex> unscanned;
  const auto reach = [&](WordIndex object) {
    if (found.Insert(object)) unscanned.push_back(object);
  };
  for (const Root& root : view.Roots()) reach(root.object);
  while (!unscanned.empty()) {
    const WordIndex object = unscanned.back();
    unscanned.pop_back();
    visit(object);
    ForEachEdge(view, object, [&](const Edge& edge) {
      if (edge.strength <= Strength::kSoft) reach(edge.target);
    });
  }
}

// The payload, headers and padding of the strongly and softly reachable objects.
Breakdown TakeCensus(const HeapView& view) {
  const GeneralModel& model = view.model();
  const LayoutRules rules = model.rules();
  std::uint64_t all_bytes = 0;
  std::uint64_t payload_bytes = 0;
  std::uint64_t header_bytes = 0;
  ForEachLiveObject(view, [&](WordIndex object) {
    std::byte* const address = model.AddressOf(object);
    const ClassInfo& info = view.ClassOf(object);
    all_bytes += model.SizeOf(address, model.ShapeOf(address));
    header_bytes += rules.header_bytes + (info.is_array() ? sizeof(std::uint32_t) : 0);
    if (info.is_array()) payload_bytes += std::uint64_t{model.LengthOf(address)} * rules.Width(info.element_type);
    for (const FieldInfo& field : info.fields) payload_bytes += rules.Width(field.type);
  });
  return {payload_bytes, header_bytes, all_bytes - payload_bytes - header_bytes};
}

}  // namespace

Reading HeapGauge::Read() {
  Reading reading;
  heap_.Inspect([&](const HeapView& view) {
    Generations& generations = view.generations();
    Breakdown& bytes = reading.breakdown.emplace(TakeCensus(view));
    const std::uint64_t live_bytes = bytes.payload_bytes + *bytes.header_bytes + *bytes.padding_bytes;
    std::uint64_t used_bytes = 0;
    std::uint64_t extent_bytes = 0;
    std::uint64_t capacity_bytes = 0;
    for (const Space& space : generations.spaces()) {
      used_bytes += space.used_bytes();
      // The gaps between Eden's lanes have not been handed out.
      extent_bytes += &space == &generations.eden() ? space.used_bytes() : space.extent().size();
      capacity_bytes += space.capacity_bytes();
    }
    // Adaptive sizing takes the pool of handles out of the heap, in whole pages.
    const HandlePool* const handles = heap_.options().adaptive() ? generations.handles() : nullptr;
    const std::uint64_t pool_bytes =
        handles != nullptr ? AlignUp(handles->limit() * HandlePool::kBytesPerHandle, kPageBytes) : 0;
    bytes.dead_bytes = used_bytes - live_bytes;
    bytes.idle_bytes = extent_bytes - used_bytes + pool_bytes;
    bytes.unused_bytes = capacity_bytes - extent_bytes;
    reading.live_bytes = std::max(live_bytes, std::exchange(most_live_bytes_, 0));
    reading.held_bytes = std::max(extent_bytes, std::exchange(most_held_bytes_, 0)) + pool_bytes;
    reading.holes = SurveyHoles(generations.old().pool(), generations.old().reserved().begin);
  });
  return reading;
}

void HeapGauge::OnCollection(const Collection& collection) {
  const auto old_extent = [](const HeapUsage& usage) { return usage.old.used_bytes + usage.old_hole_bytes; };
  const HeapUsage& before = collection.before;
  // Until a scavenge ends, each survivor is in two places. What a compaction slides into old is not.
  const bool copied = collection.scavenge && !collection.compacted;
  const std::uint64_t copies_bytes = copied ? collection.scavenge->survivor_bytes() : 0;
  const std::uint64_t old_bytes = std::max(old_extent(before), copied ? old_extent(collection.after) : 0);
  most_held_bytes_ = std::max(most_held_bytes_, before.used_bytes() - before.old.used_bytes + copies_bytes + old_bytes);
  if (collection.live) {
    most_live_bytes_ = std::max(most_live_bytes_, collection.live->old_bytes + collection.live->young_bytes);
  }
}

}  // namespace heaphammer
