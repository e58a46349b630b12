#include "harness/support/duration.h"

#include <gtest/gtest.h>

namespace heaphammer {
namespace {

TEST(ParseDuration, ReadsEachUnit) {
  EXPECT_EQ(ParseDuration("250ms", "").count(), 250);
  EXPECT_EQ(ParseDuration("1.5s", "").count(), 1500);
  EXPECT_EQ(ParseDuration("3", "").count(), 3000);
  EXPECT_EQ(ParseDuration("10m", "").count(), 600'000);
  EXPECT_EQ(ParseDuration("2h", "").count(), 7'200'000);
}

TEST(ParseDuration, RefusesWhatIsNoPositiveTime) {
  for (const char* text : {"", "s", "0", "-1s", "nan", "inf", "1e99h", "5 parsecs"}) {
    EXPECT_THROW(ParseDuration(text, "--budget"), std::invalid_argument) << text;
  }
}

}  // namespace
}  // namespace heaphammer
