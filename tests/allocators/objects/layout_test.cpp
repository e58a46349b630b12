#include "allocators/objects/layout.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "allocators/objects/declaration.h"

namespace heaphammer {
namespace {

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

RC_GTEST_PROP(Layout, FieldsAreAlignedDisjointAndKeepTheirPlaceInSubclasses, ()) {
  const LayoutRules rules = {*rc::gen::element(12U, 16U), *rc::gen::element(4U, 8U), *rc::gen::element(8U, 16U, 64U)};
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
