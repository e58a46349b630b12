#include <gmock/gmock.h>

#include "tests/allocators/heap/fixture.h"

namespace heaphammer {
namespace {

struct WeightedLink : Link {
  static constexpr Field<double, "weight"> kWeight{};
  static constexpr Field<Array<Object>, "parts"> kParts{};
  static constexpr Field<std::int8_t, "flag"> kFlag{};
  static constexpr auto kClass = Extend<Link>("WeightedLink", kWeight, kParts, kFlag);
};

HeapOptions OnJdk(unsigned jdk, const std::string& flags) {
  HeapOptions options = OptionsFrom(flags);
  options.jdk = jdk;
  return options;
}

TEST(LiveLayout, ObjectsHaveTheirJdksOffsetsAndSurviveCollections) {
  struct Expected {
    unsigned jdk;
    std::string flags;
    std::vector<std::uint32_t> offsets;
  };
  for (const auto& [jdk, flags, offsets] : std::vector<Expected>{
           {8, "-XX:FieldsAllocationStyle=0", {16, 12, 24, 20, 32}},
           {8, "", {12, 16, 24, 32, 20}},
           {8, "-XX:FieldsAllocationStyle=2", {12, 16, 24, 20, 32}},
           {8, "-XX:-UseCompressedOops", {16, 24, 32, 48, 40}},
           {17, "-XX:-UseCompressedOops", {12, 16, 24, 40, 32}},
           {25, "", {12, 16, 24, 20, 32}},
       }) {
    SCOPED_TRACE(std::to_string(jdk) + " " + flags);
    Rig<GeneralMutator> rig(OnJdk(jdk, "-Xmx4m -XX:+VerifyAfterGC " + flags));
    GeneralMutator& m = rig.m;
    const Local link(m, m.New<WeightedLink>());
    EXPECT_EQ(m.ClassOf(link).field_offsets, offsets);
    m.Set(link, WeightedLink::kWeight, 2.5);
    rig.Full();
    m.Set(link, WeightedLink::kParts, m.NewArray<Object>(3));
    m.Set(m.Get(link, WeightedLink::kParts), 2, link);
    rig.Minor();
    EXPECT_EQ(m.Get(link, FoundField<double>{offsets[2]}), 2.5);
    EXPECT_EQ(m.Get(m.Get(link, WeightedLink::kParts), 2), Ref<Object>(link));
  }
}

TEST(LiveLayout, WhatIsNotModelledIsRefusedByName) {
  const auto expect_refusal = [](unsigned jdk, const std::string& flags, const std::string& message) {
    EXPECT_THAT([&] { Validate(OnJdk(jdk, flags)); },
                testing::ThrowsMessage<std::invalid_argument>(testing::HasSubstr(message)));
  };
  expect_refusal(25, "-XX:+UseCompactObjectHeaders", "UseCompactObjectHeaders is not modelled on a live heap");
  expect_refusal(25, "-XX:-UseCompressedClassPointers", "UseCompressedClassPointers on JDK 25 is not modelled");
  expect_refusal(25, "-XX:+UseCompactObjectHeaders -XX:-UseCompressedClassPointers", "needs");
  expect_refusal(17, "-XX:+UseCompactObjectHeaders", "is a flag of JDK 25, but the JDK is 17");
  expect_refusal(17, "-XX:FieldsAllocationStyle=0", "is a flag of JDK 8");
  expect_refusal(8, "-XX:FieldsAllocationStyle=3", "must be from 0 to 2");
  EXPECT_NO_THROW(ValidateLayout(OnJdk(25, "-XX:+UseCompactObjectHeaders")));
}

}  // namespace
}  // namespace heaphammer
