#include "harness/measure/baselines.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "harness/measure/contenders.h"
#include "harness/measure/definition.h"
#include "harness/measure/huge_pages.h"
#include "harness/measure/machine.h"
#include "harness/measure/trial_runner.h"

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

TEST(HugePages, TheUsersOwnOptionsWin) {
  Environment glibc = {{"GLIBC_TUNABLES", "glibc.malloc.top_pad=0"}};
  AskForHugePages(glibc, RequireLibrary(*FindBaseline("glibc")), true);
  EXPECT_THAT(glibc.at("GLIBC_TUNABLES"), testing::MatchesRegex("glibc.malloc.hugetlb=1:.*:glibc.malloc.top_pad=0"));
  const Environment declined = {{kHugePagesVariable, "0"}};
  AskForHugePages(glibc = declined, RequireLibrary(*FindBaseline("glibc")), true);
  EXPECT_EQ(glibc, declined);
}

// Two threads keep some 40 MiB each, one of them off the main thread.
TEST(HugePages, ReachEveryMallocInEveryThreadUnlessDeclined) {
  if (DescribeMachine().at("huge pages") != "madvise") GTEST_SKIP() << "the kernel leaves programs no choice";
  for (const std::string& name : InstalledBackends(/*only_mallocs=*/true)) {
    for (const std::string choice : {"1", "0"}) {
      const TrialSpec spec = {{{"cache", {{"slots", 100'000}}, 2, 200'000}, kGiB},
                              ParseDefinition("m", fmt::format("{}={} {}", kHugePagesVariable, choice, name))};
      const Trial trial = TrialRunner({&spec, 1}, std::chrono::minutes(2)).Run(spec);
      ASSERT_TRUE(trial.ok()) << FormatTrial(trial);
      const std::uint64_t percent = 100 * *trial.measured->huge_page_bytes / trial.measured->peak_rss_bytes;
      EXPECT_TRUE(choice == "1" ? percent > 55 : percent == 0) << name << " " << choice << ": " << percent << "%";
    }
  }
}

}  // namespace
}  // namespace heaphammer
