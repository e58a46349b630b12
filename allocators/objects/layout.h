// Where the fields of a class lie. One function serves constant and run-time layouts alike.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace heaphammer {

enum class FieldType : std::uint8_t { kBoolean, kByte, kChar, kShort, kInt, kFloat, kLong, kDouble, kReference };

// The widths that a layout depends on. The defaults are HotSpot's on a 64-bit machine.
struct LayoutRules {
  std::uint32_t header_bytes = 12;  // The mark word and the class pointer.
  std::uint32_t reference_bytes = 4;
  std::uint32_t alignment_bytes = 8;

  constexpr std::uint32_t Width(FieldType type) const {
    constexpr std::array<std::uint32_t, 8> kPrimitiveWidths = {1, 1, 2, 2, 4, 4, 8, 8};
    return type == FieldType::kReference ? reference_bytes : kPrimitiveWidths[static_cast<std::size_t>(type)];
  }

  // An array's 32-bit length follows the header; its elements start at the next multiple of 8.
  constexpr std::uint32_t array_base() const { return (header_bytes + 4 + 7) & ~7U; }

  constexpr std::size_t Align(std::size_t bytes) const {
    return (bytes + alignment_bytes - 1) & ~(std::size_t{alignment_bytes} - 1);
  }

  constexpr bool operator==(const LayoutRules&) const = default;
};

struct FieldSpec {
  std::string_view name;
  FieldType type = FieldType::kInt;
  std::uint32_t depth = 0;  // How many superclasses the declaring class has.
  bool constant = false;
};

// Places `fields`, superclasses first, by JDK 17's rules: within a class the primitives go widest first and then the
// references, each into the smallest hole that fits (the highest on a tie), or else last.
// Fills `offsets`, which is as long as `fields`, and returns the size of an instance.
constexpr std::uint32_t LayOut(const LayoutRules& rules, std::span<const FieldSpec> fields,
                               std::span<std::uint32_t> offsets) {
  struct Hole {
    std::uint32_t begin;
    std::uint32_t end;
  };
  const auto rank = [&](std::size_t index) {
    const FieldSpec& field = fields[index];
    const std::size_t group = field.type == FieldType::kReference ? 8 : 8 - rules.Width(field.type);
    return std::array<std::size_t, 3>{field.depth, group, index};
  };
  std::vector<std::size_t> order;
  order.reserve(fields.size());
  for (std::size_t index = 0; index < fields.size(); ++index) order.push_back(index);
  std::sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) { return rank(a) < rank(b); });

  std::vector<Hole> holes;
  std::uint32_t end = rules.header_bytes;
  for (const std::size_t index : order) {
    const std::uint32_t width = rules.Width(fields[index].type);
    const auto aligned = [width](std::uint32_t offset) { return (offset + width - 1) & ~(width - 1); };
    const auto tighter = [](Hole a, Hole b) {
      return a.end - a.begin != b.end - b.begin ? a.end - a.begin < b.end - b.begin : a.begin > b.begin;
    };
    auto best = holes.end();
    for (auto hole = holes.begin(); hole != holes.end(); ++hole) {
      if (aligned(hole->begin) + width <= hole->end && (best == holes.end() || tighter(*hole, *best))) best = hole;
    }
    Hole room = {end, aligned(end) + width};
    if (best == holes.end()) {
      end = room.end;
    } else {
      room = *best;
      holes.erase(best);
    }
    offsets[index] = aligned(room.begin);
    if (room.begin < offsets[index]) holes.push_back({room.begin, offsets[index]});
    if (offsets[index] + width < room.end) holes.push_back({offsets[index] + width, room.end});
  }
  return static_cast<std::uint32_t>(rules.Align(std::max(end, 1U)));
}

}  // namespace heaphammer
