// The command under a container's limits, which in_container.c imitates.
#include <gmock/gmock.h>

#include <fstream>

#include "harness/support/installation.h"
#include "tests/harness/cli/command_test.h"

namespace heaphammer {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class Container : public CommandTest {
 protected:
  // In the shell's `line`, $0 is the command, and $1 the folder of examples.
  ProcessResult Run(const std::string& line, const char* launcher = IN_CONTAINER) const {
    const std::string folder = scratch_.path();
    const std::string examples = HEAPHAMMER_SOURCE_DIR "/examples";
    return RunProcess({.arguments = {"env", "-C", folder, launcher, "sh", "-c", line, Program(), examples},
                       .environment = {{"XDG_CACHE_HOME", folder}}});
  }
};

TEST_F(Container, CheckGivesItsVerdictsAndSaysThatThreadSanitizerCouldNotStart) {
  const ProcessResult safe = Run(R"("$0" check "$1/plugins/slot_stack.cpp" --schedules 200000)");
  EXPECT_EQ(safe.exit_code, 0) << safe.output << safe.errors;
  EXPECT_THAT(safe.output, AllOf(HasSubstr("safe and lock-free"), HasSubstr("ThreadSanitizer cannot start"),
                                 HasSubstr(" 0 of them under ThreadSanitizer")));

  std::ofstream(scratch_.path() / "race.c") << R"(
    #include <pthread.h>
    int shared;
    void* Write(void* unused) { return shared = 1, unused; }
    int main(void) {
      pthread_t thread;
      pthread_create(&thread, 0, Write, 0);
      shared = 2;
      return pthread_join(thread, 0);
    })";
  const ProcessResult racy = Run(R"("$0" check race.c)");
  EXPECT_EQ(racy.exit_code, 1) << racy.output << racy.errors;
  EXPECT_THAT(racy.output, AllOf(HasSubstr("data-race"), HasSubstr("ThreadSanitizer cannot start")));
}

TEST_F(Container, ASanitizerThatCannotStartHasFoundNothing) {
  if (!std::filesystem::exists(LibexecPath("thread/trial"))) GTEST_SKIP() << "needs scripts/build-flavour thread trial";
  const ProcessResult result =
      Run(R"("$0" run --sanitize thread --backend tlab --workload churn --threads 1 --ops 1000 --repeats 1 --json)");
  EXPECT_EQ(result.exit_code, 3) << result.errors;
  EXPECT_THAT(result.output, AllOf(HasSubstr("machine-fault"), HasSubstr("vm.mmap_rnd_bits=28")));
}

TEST_F(Container, ATraceIsReplayedAndLeavesNoFileBehind) {
  const ProcessResult result = Run(R"(mkdir temporary && "$0" record -o ls.hht -- ls &&
      TMPDIR=temporary "$0" run --workload trace:ls.hht --backend glibc --repeats 1 --json && rmdir temporary)");
  EXPECT_EQ(result.exit_code, 0) << result.errors;
  EXPECT_THAT(result.output, HasSubstr(R"("status":"ok")"));
}

TEST_F(Container, TheDefaultHeapFitsTheMemoryLimitAndAChosenOneIsKept) {
  // In a mount namespace of the test's own, a folder stands in for the control groups.
  const std::string limited = R"(unshare --map-root-user --mount sh -c 'mount -t tmpfs none /sys/fs/cgroup &&
      mkdir /sys/fs/cgroup/memory && echo 268435456 |
      tee /sys/fs/cgroup/memory.max >/sys/fs/cgroup/memory/memory.limit_in_bytes && exec "$@"' - )";
  if (!Run(limited + "true", "env").ok()) GTEST_SKIP() << "needs a mount namespace";
  const std::string run = R"("$0" run --backend tlab --workload churn --threads 1 --ops 1000 --repeats 1 --json)";
  const ProcessResult fitted = Run(limited + run, "env");
  EXPECT_THAT(fitted.output, HasSubstr(R"("heap_bytes":201326592)"));
  EXPECT_THAT(fitted.errors, HasSubstr("limits memory to 256m, so no default heap is over 192m"));
  EXPECT_THAT(Run(limited + run + " --heap 1g", "env").output, HasSubstr(R"("heap_bytes":1073741824)"));
}

}  // namespace
}  // namespace heaphammer
