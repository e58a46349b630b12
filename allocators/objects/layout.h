// Where the fields of a class lie. One function serves constant and run-time layouts alike.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace heaphammer {

enum class FieldType : std::uint8_t { kBoolean, kByte, kChar, kShort, kInt, kFloat, kLong, kDouble, kReference };

// All that a layout depends on. The defaults are JDK 17's on a 64-bit machine.
struct LayoutRules {
  std::uint32_t header_bytes = 12;  // The mark word and the class pointer: 16 if that is wide, 8 if compact.
  std::uint32_t reference_bytes = 4;
  std::uint32_t alignment_bytes = 8;
  std::uint16_t jdk = 17;              // 8, 17 or 25.
  std::uint16_t allocation_style = 1;  // JDK 8's FieldsAllocationStyle: 0, 1 or 2.

  constexpr std::uint32_t Width(FieldType type) const {
    constexpr std::array<std::uint32_t, 8> kPrimitiveWidths = {1, 1, 2, 2, 4, 4, 8, 8};
    return type == FieldType::kReference ? reference_bytes : kPrimitiveWidths[static_cast<std::size_t>(type)];
  }

  // An array's 32-bit length follows the header. Its elements start at the next multiple of 8, or on JDK 25 of their
  // width.
  constexpr std::uint32_t array_base(FieldType element) const {
    return jdk == 25 && Width(element) < 8 ? header_bytes + 4 : array_base();
  }

  // That of the widest elements, and in a live heap of all.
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

// The work of LayOut, one class after another. It takes linear time: a hole is left only behind a field that fitted
// none of the others, so there are never more than a few.
class FieldPlacer {
 public:
  constexpr FieldPlacer(const LayoutRules& rules, std::span<const FieldSpec> fields, std::span<std::uint32_t> offsets)
      : rules_(rules), fields_(fields), offsets_(offsets), end_(rules.header_bytes) {}

  constexpr std::uint32_t end() const { return end_; }

  // Places the fields [first, last), which one class declares.
  constexpr void PlaceClass(std::size_t first, std::size_t last) {
    next_.fill(first);
    last_ = last;
    const bool jdk8 = rules_.jdk == 8;
    if (jdk8) end_ = RoundedUp(end_, rules_.reference_bytes);
    if (ReferencesGoFirst()) PlaceGroup(kReferences);
    if (jdk8 && Remains(kLongs)) {
      const std::uint32_t gap_end = RoundedUp(end_, 8);
      for (const Group group : {kInts, kShorts, kBytes, kReferences}) PlaceGroup(group, gap_end);
    }
    for (const Group group : {kLongs, kInts, kShorts, kBytes, kReferences}) PlaceGroup(group);
  }

 private:
  enum Group : std::uint8_t { kBytes, kShorts, kInts, kLongs, kReferences };

  struct Hole {
    std::uint32_t begin;
    std::uint32_t end;
  };

  static constexpr std::uint32_t RoundedUp(std::uint32_t offset, std::uint32_t width) {
    return (offset + width - 1) & ~(width - 1);
  }

  constexpr Group GroupOf(FieldType type) const {
    return type == FieldType::kReference ? kReferences : static_cast<Group>(std::countr_zero(rules_.Width(type)));
  }

  constexpr bool ReferencesGoFirst() const {
    if (rules_.jdk == 8 && rules_.allocation_style != 2) return rules_.allocation_style == 0;
    return rules_.jdk != 17 && ends_with_reference_;
  }

  // Moves the group's cursor to its next field, if there is one.
  constexpr bool Remains(Group group) {
    std::size_t& next = next_[group];
    while (next < last_ && GroupOf(fields_[next].type) != group) ++next;
    return next < last_;
  }

  // In order of declaration, for as long as the instance stays within `limit`.
  constexpr void PlaceGroup(Group group, std::uint32_t limit = UINT32_MAX) {
    for (std::size_t& next = next_[group]; Remains(group); ++next) {
      const std::uint32_t width = rules_.Width(fields_[next].type);
      if (RoundedUp(end_, width) + width > limit) return;
      offsets_[next] = Take(width);
      if (offsets_[next] + width == end_) ends_with_reference_ = group == kReferences;
    }
  }

  // From the smallest hole that fits (the highest on a tie), or else from the end. JDK 8 keeps no holes.
  constexpr std::uint32_t Take(std::uint32_t width) {
    const auto tighter = [](Hole a, Hole b) {
      return a.end - a.begin != b.end - b.begin ? a.end - a.begin < b.end - b.begin : a.begin > b.begin;
    };
    auto best = holes_.end();
    for (auto hole = holes_.begin(); hole != holes_.end(); ++hole) {
      const bool fits = RoundedUp(hole->begin, width) + width <= hole->end;
      if (fits && (best == holes_.end() || tighter(*hole, *best))) best = hole;
    }
    Hole room = {end_, RoundedUp(end_, width) + width};
    if (best == holes_.end()) {
      end_ = room.end;
    } else {
      room = *best;
      holes_.erase(best);
    }
    const std::uint32_t offset = RoundedUp(room.begin, width);
    if (room.begin < offset && rules_.jdk != 8) holes_.push_back({room.begin, offset});
    if (offset + width < room.end) holes_.push_back({offset + width, room.end});
    return offset;
  }

  LayoutRules rules_;
  std::span<const FieldSpec> fields_;
  std::span<std::uint32_t> offsets_;
  std::uint32_t end_;
  bool ends_with_reference_ = false;
  std::vector<Hole> holes_;
  std::array<std::size_t, kReferences + 1> next_{};  // By group: none of its fields before this is left to place.
  std::size_t last_ = 0;
};

// Places `fields`, superclasses first. Within a class the primitives go widest first, and then the references.
//
//   JDK 17  Each field takes the smallest hole that fits, in a superclass too, or else goes last.
//   JDK 25  Likewise, but the references go first if the superclass ends with one.
//   JDK 8   A class starts after its superclass, at a multiple of the reference size. The only hole to be filled is the
//           one before its first long or double. Style 0 puts the references first; style 2 does so as JDK 25 does.
//
// Fills `offsets`, which is as long as `fields`, and returns the size of an instance.
constexpr std::uint32_t LayOut(const LayoutRules& rules, std::span<const FieldSpec> fields,
                               std::span<std::uint32_t> offsets) {
  FieldPlacer placer(rules, fields, offsets);
  for (std::size_t first = 0, last = 0; first < fields.size(); first = last) {
    while (last < fields.size() && fields[last].depth == fields[first].depth) ++last;
    placer.PlaceClass(first, last);
  }
  return static_cast<std::uint32_t>(rules.Align(std::max(placer.end(), 1U)));
}

}  // namespace heaphammer
