#include "harness/measure/child/holes.h"

#include <algorithm>
#include <bit>
#include <span>
#include <vector>

namespace heaphammer {
namespace {

// In address order, and the last is the wilderness.
std::vector<Range> FreeRunsOf(const RangePool& pool) {
  std::vector<Range> pieces;
  pool.ForEachHole([&](Range hole) { pieces.push_back(hole); });
  std::ranges::sort(pieces, {}, &Range::begin);
  pieces.push_back(pool.wilderness().free());
  std::vector<Range> runs;
  for (const Range piece : pieces) {
    if (runs.empty() || runs.back().end != piece.begin) runs.push_back(piece);
    runs.back().end = piece.end;
  }
  return runs;
}

std::vector<std::uint64_t> MapOf(std::span<const Range> holes, const std::byte* begin, std::uint64_t extent_bytes) {
  std::vector<std::uint64_t> map(std::min<std::uint64_t>(kMostSeriesPoints, extent_bytes));
  const auto edge = [&](std::size_t slice) { return begin + extent_bytes * slice / map.size(); };
  std::size_t slice = 0;
  for (const Range hole : holes) {
    for (const std::byte* at = hole.begin; at < hole.end;) {
      while (edge(slice + 1) <= at) ++slice;
      const std::byte* const end = std::min<const std::byte*>(hole.end, edge(slice + 1));
      map[slice] += end - at;
      at = end;
    }
  }
  for (slice = 0; slice < map.size(); ++slice) map[slice] = map[slice] * 1000 / (edge(slice + 1) - edge(slice));
  return map;
}

}  // namespace

Holes SurveyHoles(const RangePool& pool, const std::byte* begin) {
  std::vector<Range> runs = FreeRunsOf(pool);
  const Range wilderness = runs.back();
  runs.pop_back();
  Holes holes = {.extent_bytes = static_cast<std::uint64_t>(wilderness.begin - begin)};
  for (const Range hole : runs) {
    holes.hole_bytes += hole.size();
    holes.largest_hole_bytes = std::max<std::uint64_t>(holes.largest_hole_bytes, hole.size());
    holes.count_by_log2.resize(std::bit_width(holes.largest_hole_bytes));
    holes.bytes_by_log2.resize(holes.count_by_log2.size());
    ++holes.count_by_log2[std::bit_width(hole.size()) - 1];
    holes.bytes_by_log2[std::bit_width(hole.size()) - 1] += hole.size();
  }
  holes.free_bytes = holes.hole_bytes + wilderness.size();
  holes.largest_free_bytes = std::max<std::uint64_t>(holes.largest_hole_bytes, wilderness.size());
  holes.map_permille = MapOf(runs, begin, holes.extent_bytes);
  return holes;
}

}  // namespace heaphammer
