#include "harness/support/process.h"

#include <gtest/gtest.h>

#include <csignal>

namespace heaphammer {
namespace {

TEST(Process, PassesInputAndEnvironmentAndCollectsBothStreams) {
  const ProcessResult result = RunProcess(
      {.arguments = {"sh", "-c", "cat; echo $WORD >&2; exit 3"}, .environment = {{"WORD", "two"}}, .input = "one"});
  EXPECT_EQ(result.output, "one");
  EXPECT_EQ(result.errors, "two\n");
  EXPECT_EQ(result.exit_code, 3);
}

TEST(Process, IsKilledAtItsTimeout) {
  const ProcessResult result = RunProcess({.arguments = {"sleep", "60"}, .timeout = std::chrono::milliseconds(20)});
  EXPECT_TRUE(result.timed_out);
  EXPECT_EQ(result.signal, SIGKILL);
}

TEST(Process, SaysWhyAProgramCannotStart) {
  const ProcessResult result = RunProcess({.arguments = {"no-such-program"}});
  EXPECT_EQ(result.exit_code, 127);
  EXPECT_EQ(result.errors, "cannot run no-such-program: No such file or directory\n");
}

}  // namespace
}  // namespace heaphammer
