#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <span>

#include "allocators/platform/range.h"
#include "harness/report/detail_rows.h"
#include "harness/report/wording.h"

namespace heaphammer {
namespace {

// "96 B", "1.50 KiB", "12.3 MiB".
std::string SizeText(std::uint64_t bytes) {
  if (bytes < kKiB) return fmt::format("{} B", bytes);
  const auto value = static_cast<double>(bytes);
  return bytes < kMiB ? Rounded(value / kKiB) + " KiB" : Rounded(value / kMiB) + " MiB";
}

// A character for each value: a space for 0, and then denser up to `full`.
std::string Strip(std::span<const std::uint64_t> values, std::uint64_t full) {
  constexpr std::string_view kShades = " .:-=+*#%@";
  std::string strip = "|";
  for (const std::uint64_t value : values) {
    strip += kShades[full == 0 ? 0 : (std::min(value, full) * (kShades.size() - 1) + full - 1) / full];
  }
  return strip + "|";
}

std::vector<Row> FootprintRows(const Series& series, const Case& /*test*/) {
  const Measurement& measured = series.typical();
  const Fragmentation peaks = measured.fragmentation.value_or(Fragmentation{});
  if (!measured.memory || !peaks.peak_resident_bytes) return {{{}, "its memory cannot be followed"}};
  std::vector<Row> rows;
  const std::uint64_t full = std::max(*peaks.peak_resident_bytes, peaks.peak_held_bytes.value_or(0));
  const auto add = [&](const char* name, std::optional<std::uint64_t> peak, std::span<const std::uint64_t> values) {
    if (!peak) return;
    const std::uint64_t live_bytes = peaks.peak_live_bytes.value_or(0);
    rows.push_back(
        {{name, SizeText(*peak), live_bytes > 0 ? Rounded(Share(*peak, live_bytes)) + "x" : "-", Strip(values, full)}});
  };
  const Timeline& timeline = measured.memory->timeline;
  add("live", peaks.peak_live_bytes, timeline.live_bytes);
  add("held", peaks.peak_held_bytes, timeline.held_bytes);
  add("resident", peaks.peak_resident_bytes, timeline.resident_bytes);
  return rows;
}

std::vector<Row> BreakdownRows(const Series& series, const Case& /*test*/) {
  const Measurement& measured = series.typical();
  if (!measured.memory || !measured.memory->breakdown) return {};
  const Breakdown& bytes = *measured.memory->breakdown;
  const Fragmentation timed = measured.fragmentation.value_or(Fragmentation{});
  const auto of_eden = [&](std::uint64_t waste) { return Percent(Share(waste, timed.allocated_bytes.value_or(0))); };
  return {{{SizeText(bytes.payload_bytes), OrDash(bytes.header_bytes, SizeText), OrDash(bytes.padding_bytes, SizeText),
            OrDash(bytes.dead_bytes, SizeText), OrDash(bytes.idle_bytes, SizeText),
            OrDash(bytes.unused_bytes, SizeText), OrDash(timed.buffer_waste_bytes, of_eden)}}};
}

std::vector<Row> HoleRows(const Series& series, const Case& /*test*/) {
  const Measurement& measured = series.typical();
  if (!measured.memory || !measured.memory->holes) return {};
  const Holes& holes = *measured.memory->holes;
  // Of the holes from 2^first bytes to under 2^last.
  const auto count = [&](std::size_t first, std::size_t last) {
    const auto at = [&](std::size_t log2) {
      return std::next(holes.count_by_log2.data(),
                       static_cast<std::ptrdiff_t>(std::min(log2, holes.count_by_log2.size())));
    };
    return Abbreviated(std::reduce(at(first), at(last)));
  };
  return {{{SizeText(holes.free_bytes), SizeText(holes.largest_free_bytes), SizeText(holes.hole_bytes), count(0, 10),
            count(10, 15), count(15, 20), count(20, 64),
            holes.hole_bytes > 0 ? Strip(holes.map_permille, 1000) + " " + SizeText(holes.extent_bytes) : ""}}};
}

}  // namespace

std::vector<DetailTable> MemoryTables() {
  return {{"Memory",
           &Measures::memory,
           {{"bytes", "In live objects, held by the allocator, or resident in the whole process", false},
            {"peak", "The most in the memory pass"},
            {"of live", "That as a multiple of the most that was live"},
            {"over time", "From the first allocation to the last; denser is more, on one scale for a backend", false}},
           FootprintRows},
          {"Bytes when most were live",
           &Measures::memory,
           {{"payload", "The fields and elements of live objects"},
            {"headers", "Their mark words, class pointers and array lengths"},
            {"padding", "Their gaps, and rounding to the alignment or a size class"},
            {"dead", "Garbage not yet collected, and the tails of buffers"},
            {"idle", "Held, and in no object: holes, caches and the allocator's tables"},
            {"unused", "The rest of the heap"},
            {"buffer tails", "Unused tails of retired buffers in the timed pass, as a share of the bytes allocated"}},
           BreakdownRows},
          {"Free memory at its most scattered",
           &Measures::memory,
           {{"free", "Free bytes of the old generation or, under free and count, of the backend's region"},
            {"largest", "The largest free block"},
            {"in holes", "The free bytes that lie between blocks in use"},
            {"<1k", "Holes under 1 KiB"},
            {"<32k", "Holes from 1 KiB to under 32 KiB"},
            {"<1m", "Holes from 32 KiB to under 1 MiB"},
            {"1m+", "Larger holes"},
            {"map", "The space up to its last block, and its length; denser is more free", false}},
           HoleRows}};
}

}  // namespace heaphammer
