#include <gmock/gmock.h>

#include <fstream>

#include "harness/doctor/host.h"
#include "harness/doctor/noise.h"
#include "harness/doctor/software.h"
#include "tests/harness/cli/command_test.h"

namespace heaphammer::doctor {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

auto Says(Health health, const std::string& words) {
  return testing::AllOf(testing::Field(&Diagnosis::health, health),
                        testing::Field(&Diagnosis::detail, HasSubstr(words)));
}

class Doctor : public CommandTest {
 protected:
  const std::filesystem::path& root() const { return scratch_.path(); }

  void Write(const std::string& file, const std::string& line) const {
    std::filesystem::create_directories((root() / file).parent_path());
    std::ofstream(root() / file) << line << '\n';
  }
};

TEST_F(Doctor, FindsTheTightestQuotaAboveTheProcess) {
  Write("proc/self/cgroup", "0::/jobs/mine");
  Write("sys/fs/cgroup/jobs/mine/cpu.max", "max 100000");
  EXPECT_THAT(DiagnoseCores(8, root()), Says(Health::kOk, "8 allowed, no quota"));
  Write("sys/fs/cgroup/cpu.max", "600000 100000");
  Write("sys/fs/cgroup/jobs/cpu.max", "250000 100000");
  EXPECT_THAT(DiagnoseCores(8, root()), Says(Health::kWarning, "a quota of 2.5"));
  EXPECT_THAT(DiagnoseCores(2, root()), Says(Health::kOk, "a quota of 2.5"));
  EXPECT_THAT(DiagnoseCores(1, root()), Says(Health::kWarning, "contention cannot be measured"));
}

TEST_F(Doctor, ReadsTheQuotaOfVersionOneGroups) {
  Write("proc/self/cgroup", "4:memory:/other\n1:cpu,cpuacct:/job");
  Write("sys/fs/cgroup/cpu,cpuacct/job/cpu.cfs_period_us", "50000");
  Write("sys/fs/cgroup/cpu,cpuacct/job/cpu.cfs_quota_us", "-1");
  EXPECT_THAT(DiagnoseCores(8, root()), Says(Health::kOk, "no quota"));
  Write("sys/fs/cgroup/cpu,cpuacct/job/cpu.cfs_quota_us", "200000");
  EXPECT_THAT(DiagnoseCores(8, root()), Says(Health::kWarning, "keep to 4 cores"));
}

TEST_F(Doctor, FindsTheTightestMemoryLimitAboveTheProcess) {
  Write("proc/self/cgroup", "0::/jobs/mine");
  Write("sys/fs/cgroup/jobs/mine/memory.max", "max");
  EXPECT_THAT(DiagnoseMemory(root()), Says(Health::kOk, "no control group limits it"));
  Write("sys/fs/cgroup/jobs/memory.max", "4294967296");
  EXPECT_THAT(DiagnoseMemory(root()), Says(Health::kOk, "a limit of 4g, so no default heap is over 3g"));
  Write("sys/fs/cgroup/jobs/mine/memory.high", "268435456");
  EXPECT_THAT(DiagnoseMemory(root()), Says(Health::kWarning, "a limit of 256m, so no default heap is over 192m"));
}

TEST_F(Doctor, ReadsTheMemoryLimitOfAVersionOneGroupThatAContainerSeesAsTheTopmost) {
  Write("proc/self/cgroup", "4:memory:/docker/abc\n1:cpu,cpuacct:/docker/abc");
  Write("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712");
  EXPECT_THAT(DiagnoseMemory(root()), Says(Health::kOk, "no control group limits it"));
  Write("sys/fs/cgroup/memory/memory.limit_in_bytes", "104857600");
  EXPECT_THAT(DiagnoseMemory(root()), Says(Health::kWarning, "a limit of 100m, so no default heap is over 74m"));
}

TEST_F(Doctor, TellsWhyThereAreNoHugePages) {
  const std::string setting = "sys/kernel/mm/transparent_hugepage/enabled";
  EXPECT_THAT(DiagnoseHugePages(root()), Says(Health::kWarning, "this kernel has no"));
  Write(setting, "always madvise [never]");
  EXPECT_THAT(DiagnoseHugePages(root()), Says(Health::kWarning, setting));
  Write(setting, "always [madvise] never");
  EXPECT_THAT(DiagnoseHugePages(root()), Says(Health::kOk, "madvise"));
  Write("proc/self/status", "Name:\tx\nTHP_enabled:\t0");
  EXPECT_THAT(DiagnoseHugePages(root()), Says(Health::kWarning, "PR_SET_THP_DISABLE"));
}

TEST_F(Doctor, TellsUnevenCoresFromSharedOnes) {
  EXPECT_THAT(DiagnoseNoise({{100, 102, 100, 98}, 400}), Says(Health::kOk, "varied by 4.0%"));
  EXPECT_THAT(DiagnoseNoise({{100, 130, 100, 70}, 400}), Says(Health::kWarning, "more --repeats"));
  EXPECT_THAT(DiagnoseNoise({{100, 100, 100, 100}, 200}), Says(Health::kWarning, "ran 50% of the time: other work"));
}

TEST_F(Doctor, FailsOnlyForARequiredBaseline) {
  EXPECT_THAT(DiagnoseBaseline({"mimalloc", "", {"libnone.so"}, "its-package"}), Says(Health::kAbsent, "its-package"));
  EXPECT_THAT(DiagnoseBaseline({"jemalloc", "", {"libnone.so"}, "its-package"}), Says(Health::kFailed, "its-package"));
}

TEST_F(Doctor, PassesWhereTheTestsRun) {
  const ProcessResult result = Heaphammer("doctor");
  EXPECT_EQ(result.exit_code, 0) << result.output;
  EXPECT_THAT(result.output, ContainsRegex("ok +jemalloc +/.*libjemalloc"));
  EXPECT_THAT(result.output, ContainsRegex("(ok|absent) +thread sanitizer +catches a planted fault"));
}

TEST_F(Doctor, NamesWhatABareMachineLacks) {
  const ProcessResult result =
      RunProcess({.arguments = {Program(), "doctor", "--json"},
                  .environment = {{"PATH", root()}, {"JAVA_HOME", ""}, {"XDG_CACHE_HOME", root()}}});
  EXPECT_EQ(result.exit_code, 1);
  for (const char* const line : {R"("failed","topic":"llvm")", R"("failed","topic":"address sanitizer")",
                                 R"("absent","topic":"hotspot")", R"("ok","topic":"heap")"}) {
    EXPECT_THAT(result.output, HasSubstr(line));
  }
}

}  // namespace
}  // namespace heaphammer::doctor
