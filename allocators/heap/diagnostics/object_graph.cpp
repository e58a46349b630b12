#include "allocators/heap/diagnostics/object_graph.h"

#include <vector>

namespace heaphammer {

void ObjectSet::InsertReachable(const HeapView& view, Strength weakest) {
  std::vector<WordIndex> unscanned;
  for (const Root& root : view.Roots()) {
    if (Insert(root.object)) unscanned.push_back(root.object);
  }
  while (!unscanned.empty()) {
    const WordIndex object = unscanned.back();
    unscanned.pop_back();
    ForEachEdge(view, object, [&](const Edge& edge) {
      if (edge.strength <= weakest && Insert(edge.target)) unscanned.push_back(edge.target);
    });
  }
}

}  // namespace heaphammer
