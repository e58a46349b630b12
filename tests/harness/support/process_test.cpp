#include "harness/support/process.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>
#include <unistd.h>

#include <csignal>
#include <system_error>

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
  EXPECT_EQ(result.start_error, ENOENT);
}

TEST(Process, TellsAProgramsOwn127FromAFailureToStart) {
  const ProcessResult result = RunProcess({.arguments = {"sh", "-c", "exit 127"}});
  EXPECT_EQ(result.exit_code, 127);
  EXPECT_EQ(result.start_error, 0);
}

TEST(Process, PassesLongTextsWhole) {
  const std::string text(5'000'000, 'x');
  EXPECT_TRUE(RunProcess({.arguments = {"cat", "/dev/stdin"}, .input = text}).output == text);
}

TEST(Process, KillsAProgramWhoseOutputHasNoEnd) {
  const ProcessResult result = RunProcess({.arguments = {"yes"}, .most_output_bytes = 100'000});
  EXPECT_TRUE(result.printed_too_much);
  EXPECT_FALSE(result.ok());
  EXPECT_EQ(result.output.size(), 100'000);
}

TEST(Process, NeverPassesOffPartOfAnOutputAsASuccess) {
  EXPECT_TRUE(RunProcess({.arguments = {"printf", "abc"}, .most_output_bytes = 3}).ok());
  EXPECT_FALSE(RunProcess({.arguments = {"printf", "abcd"}, .most_output_bytes = 3}).ok());
}

TEST(Process, TimesOutAProgramWhoseErrorsHaveNoEnd) {
  const ProcessResult result = RunProcess(
      {.arguments = {"sh", "-c", "exec yes >&2"}, .timeout = std::chrono::milliseconds(100), .most_error_bytes = 1000});
  EXPECT_TRUE(result.timed_out);
  EXPECT_LT(result.errors.size(), 1100);
}

TEST(Process, KeepsTheHeadAndTailOfErrors) {
  EXPECT_TRUE(rc::check([] {
    const auto half = *rc::gen::inRange<std::size_t>(0, 50'000);
    const auto length = *rc::gen::inRange<std::size_t>(0, 300'000);
    std::string text;
    while (text.size() < length) text += std::to_string(text.size());
    const std::string kept =
        RunProcess({.arguments = {"sh", "-c", "exec cat >&2"}, .input = text, .most_error_bytes = 2 * half}).errors;
    if (text.size() > 2 * half) {
      const std::size_t left_out = text.size() - 2 * half;
      text.replace(half, left_out, "\n[" + std::to_string(left_out) + " bytes left out]\n");
    }
    RC_ASSERT(kept == text);
  }));
}

TEST(Process, DoesNotWaitForAGrandchildThatKeepsItsStreams) {
  const ProcessResult result = RunProcess({.arguments = {"sh", "-c", "sleep 600 & echo $!"}});
  EXPECT_EQ(kill(std::stoi(result.output), SIGKILL), 0);
}

TEST(ProcessDeathTest, WorksWithOurOwnStreamsClosed) {
  const auto works = [] {
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) close(stream);
    const ProcessResult result = RunProcess({.arguments = {"sh", "-c", "cat; echo two >&2"}, .input = "one"});
    return result.ok() && result.output == "one" && result.errors == "two\n";
  };
  EXPECT_EXIT(_exit(works() ? 0 : 1), testing::ExitedWithCode(0), "");
}

TEST(ProcessDeathTest, ThrowsWhenTheMachineRefuses) {
  const auto throws = [] {
    const rlimit none = {};
    setrlimit(RLIMIT_NOFILE, &none);
    try {
      RunProcess({.arguments = {"true"}});
    } catch (const std::system_error& error) {
      return error.code().value() == EMFILE;
    }
    return false;
  };
  EXPECT_EXIT(_exit(throws() ? 0 : 1), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace heaphammer
