#include "harness/measure/baselines.h"

#include <gmock/gmock.h>

#include <cstdlib>

namespace heaphammer {
namespace {

TEST(Baselines, LocatesAnInstalledLibraryWithoutLoadingIt) {
  EXPECT_EQ(RequireLibrary(*FindBaseline("jemalloc")).filename(), "libjemalloc.so.2");
  EXPECT_TRUE(std::filesystem::equivalent(ServingMalloc(), RequireLibrary(*FindBaseline("glibc"))));
}

TEST(Baselines, AMissingLibraryNamesItsPackage) {
  const Baseline absent = {"absent", "", {"libabsent.so.1"}, "libabsent1"};
  EXPECT_EQ(LocateLibrary(absent), std::nullopt);
  EXPECT_THAT([&] { RequireLibrary(absent); },
              testing::ThrowsMessage<std::invalid_argument>(testing::HasSubstr("have it in libabsent1")));
}

TEST(Baselines, TheUsersOwnTuningWins) {
  const Baseline tuned = {"tuned", "", {}, "", {{"HEAPHAMMER_TEST_A", "ours"}, {"HEAPHAMMER_TEST_B", "ours"}}};
  setenv("HEAPHAMMER_TEST_B", "theirs", 1);
  EXPECT_EQ(TuningOf(tuned), (Environment{{"HEAPHAMMER_TEST_A", "ours"}, {"HEAPHAMMER_TEST_B", "theirs"}}));
}

}  // namespace
}  // namespace heaphammer
