#include "allocators/platform/units.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

namespace heaphammer {
namespace {

TEST(Units, SuffixesArePowersOf1024InEitherCase) {
  EXPECT_EQ(ParseSize("100", "size"), 100);
  EXPECT_EQ(ParseSize("3k", "size"), 3072);
  EXPECT_EQ(ParseSize("2M", "size"), 2097152);
  EXPECT_EQ(ParseSize("32g", "size"), 34359738368);
}

TEST(Units, AnythingElseIsRefused) {
  for (const char* text : {"", "m", "-1", "1.5g", "1mm", "0x10", "99999999999999999999", "17179869184g"}) {
    EXPECT_THROW(ParseSize(text, "size"), std::invalid_argument) << text;
  }
}

RC_GTEST_PROP(Units, FormattedSizesReadBack, (std::uint32_t number)) {
  const std::uint64_t bytes = std::uint64_t{number} << *rc::gen::inRange(0, 32);
  RC_ASSERT(ParseSize(FormatSize(bytes), "size") == bytes);
}

}  // namespace
}  // namespace heaphammer
