#include "allocators/objects/layout.h"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "allocators/objects/declaration.h"

namespace heaphammer {
namespace {

using testing::ElementsAre;

struct Parent {
  static constexpr Field<Parent, "next"> kNext{};
  static constexpr Field<std::int8_t, "flag"> kFlag{};
  static constexpr Field<double, "weight"> kWeight{};
  static constexpr Class kClass{"Parent", kNext, kFlag, kWeight};
};

struct Child : Parent {
  static constexpr Field<std::int16_t, "count"> kCount{};
  static constexpr auto kClass = Extend<Parent>("Child", kCount);
};

TEST(Layout, NarrowFieldsFillHolesEvenInTheSuperclass) {
  using Placed = ConstantLayout<Child, LayoutRules{}>;
  EXPECT_EQ(Placed::kOffset<decltype(Child::kFlag)>, 12);
  EXPECT_EQ(Placed::kOffset<decltype(Child::kCount)>, 14);
  EXPECT_EQ(Placed::kOffset<decltype(Child::kWeight)>, 16);
  EXPECT_EQ(Placed::kOffset<decltype(Child::kNext)>, 24);
  EXPECT_EQ(Placed::kBytes, 32);
}

// Classes are parted by |, and fields have the JVM's letters.
std::vector<std::uint32_t> OffsetsAndSize(const LayoutRules& rules, std::string_view classes) {
  std::vector<FieldSpec> fields;
  std::uint32_t depth = 0;
  for (const char letter : classes) {
    if (letter == '|') {
      ++depth;
    } else {
      fields.push_back({"", static_cast<FieldType>(std::string_view("ZBCSIFJDL").find(letter)), depth});
    }
  }
  std::vector<std::uint32_t> offsets(fields.size());
  const std::uint32_t bytes = LayOut(rules, fields, offsets);
  offsets.push_back(bytes);
  return offsets;
}

TEST(Layout, Jdk8FillsOnlyTheGapBeforeALong) {
  EXPECT_THAT(OffsetsAndSize({.jdk = 8}, "JSBBB"), ElementsAre(16, 12, 14, 15, 24, 32));
  EXPECT_THAT(OffsetsAndSize({.jdk = 8}, "LJL"), ElementsAre(12, 16, 24, 32));
  EXPECT_THAT(OffsetsAndSize({.jdk = 8}, "J|B|B"), ElementsAre(16, 24, 28, 32));
  EXPECT_THAT(OffsetsAndSize({.jdk = 17}, "J|B|B"), ElementsAre(16, 12, 13, 24));
}

TEST(Layout, ReferencesGoFirstByStyleOrBesideInheritedOnes) {
  EXPECT_THAT(OffsetsAndSize({.jdk = 8, .allocation_style = 0}, "IL|IL"), ElementsAre(16, 12, 24, 20, 32));
  for (const LayoutRules& rules : {LayoutRules{.jdk = 8}, LayoutRules{.jdk = 17}}) {
    EXPECT_THAT(OffsetsAndSize(rules, "IL|IL"), ElementsAre(12, 16, 20, 24, 32));
  }
  for (const LayoutRules& rules : {LayoutRules{.jdk = 8, .allocation_style = 2}, LayoutRules{.jdk = 25}}) {
    EXPECT_THAT(OffsetsAndSize(rules, "IL||IL|IL"), ElementsAre(12, 16, 24, 20, 28, 32, 40));
  }
}

TEST(Layout, OnlyJdk25StartsNarrowElementsBetweenWords) {
  EXPECT_EQ(LayoutRules{.header_bytes = 16}.array_base(FieldType::kByte), 24);
  EXPECT_EQ((LayoutRules{.header_bytes = 16, .jdk = 25}.array_base(FieldType::kByte)), 20);
  EXPECT_EQ((LayoutRules{.header_bytes = 8, .jdk = 25}.array_base(FieldType::kReference)), 12);
  EXPECT_EQ((LayoutRules{.header_bytes = 8, .jdk = 25}.array_base(FieldType::kDouble)), 16);
}

RC_GTEST_PROP(Layout, FieldsAreAlignedDisjointAndKeepTheirPlaceInSubclasses, ()) {
  const LayoutRules rules = {*rc::gen::element(8U, 12U, 16U), *rc::gen::element(4U, 8U),
                             *rc::gen::element(8U, 16U, 64U), *rc::gen::element<std::uint16_t>(8, 17, 25),
                             *rc::gen::inRange<std::uint16_t>(0, 3)};
  std::vector<FieldSpec> fields;
  std::vector<std::uint32_t> inherited;
  for (std::uint32_t depth = 0; depth < 3; ++depth) {
    for (int count = *rc::gen::inRange(0, 9); count > 0; --count) {
      fields.push_back({"", static_cast<FieldType>(*rc::gen::inRange(0, 9)), depth});
    }
    std::vector<std::uint32_t> offsets(fields.size());
    std::vector<bool> taken(LayOut(rules, fields, offsets));
    RC_ASSERT(taken.size() % rules.alignment_bytes == 0U);
    RC_ASSERT(std::equal(inherited.begin(), inherited.end(), offsets.begin()));
    for (std::size_t index = 0; index < fields.size(); ++index) {
      const std::uint32_t width = rules.Width(fields[index].type);
      RC_ASSERT(offsets[index] >= rules.header_bytes && offsets[index] % width == 0U);
      for (std::uint32_t at = offsets[index]; at < offsets[index] + width; ++at) {
        RC_ASSERT(!taken.at(at));
        taken[at] = true;
      }
    }
    inherited = offsets;
  }
}

}  // namespace
}  // namespace heaphammer
