#include "allocators/heap/diagnostics/histogram.h"

#include <algorithm>
#include <cinttypes>
#include <tuple>

#include "allocators/heap/diagnostics/object_graph.h"
#include "allocators/heap/diagnostics/printed.h"
#include "allocators/heap/heap.h"

namespace heaphammer {
namespace {

void SortLargestFirst(std::vector<HistogramRow>& rows) {
  std::ranges::sort(rows, [](const HistogramRow& a, const HistogramRow& b) {
    return std::tie(b.bytes, a.class_name, b.instances) < std::tie(a.bytes, b.class_name, a.instances);
  });
}

}  // namespace

std::vector<HistogramRow> ClassHistogram(const HeapView& view) {
  ObjectSet live(view);
  live.InsertReachable(view, Strength::kSoft);
  std::vector<HistogramRow> rows;  // By class id.
  live.ForEach([&](WordIndex object) {
    std::byte* const address = view.model().AddressOf(object);
    const ClassInfo& info = view.ClassOf(object);
    if (rows.size() <= info.id) rows.resize(info.id + 1);
    HistogramRow& row = rows[info.id];
    if (row.instances++ == 0) row.class_name = info.name;
    row.bytes += view.model().SizeOf(address, view.model().ShapeOf(address));
  });
  std::erase_if(rows, [](const HistogramRow& row) { return row.instances == 0; });
  SortLargestFirst(rows);
  return rows;
}

std::vector<HistogramRow> ClassHistogram(Heap& heap) {
  std::vector<HistogramRow> rows;
  heap.Inspect([&](const HeapView& view) { rows = ClassHistogram(view); });
  return rows;
}

std::string FormatHistogram(std::vector<HistogramRow> rows) {
  SortLargestFirst(rows);
  std::string text = " num     #instances         #bytes  class name\n" + std::string(46, '-') + '\n';
  std::size_t rank = 0;
  std::uint64_t instances = 0;
  std::uint64_t bytes = 0;
  for (const HistogramRow& row : rows) {
    text +=
        Printed("%4zu: %13" PRIu64 " %14" PRIu64 "  %s\n", ++rank, row.instances, row.bytes, row.class_name.c_str());
    instances += row.instances;
    bytes += row.bytes;
  }
  return text + Printed("Total %13" PRIu64 " %14" PRIu64 "\n", instances, bytes);
}

}  // namespace heaphammer
