// What fills a heap, by class.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace heaphammer {

class Heap;
class HeapView;

struct HistogramRow {
  std::string class_name;
  std::uint64_t instances = 0;
  std::uint64_t bytes = 0;

  bool operator==(const HistogramRow&) const = default;
};

// Counts the strongly and softly reachable objects, without collecting. The classes with the most bytes come first.
std::vector<HistogramRow> ClassHistogram(const HeapView& view);

// The same, stopping the world to do it.
std::vector<HistogramRow> ClassHistogram(Heap& heap);

// The table of `jmap -histo`, from rows in any order.
std::string FormatHistogram(std::vector<HistogramRow> rows);

}  // namespace heaphammer
