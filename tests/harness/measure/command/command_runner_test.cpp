#include <sys/stat.h>
#include <sys/wait.h>

#include <csignal>
#include <thread>

#include "tests/harness/measure/command/fixture.h"

namespace heaphammer {
namespace {

using enum TrialStatus;
using std::chrono::milliseconds;
using testing::AllOf;
using testing::Gt;
using testing::HasSubstr;
using testing::Lt;

class CommandRunnerTest : public CommandTest {
 protected:
  static std::string RefusalOf(const Invocation& invocation) {
    try {
      const CommandRunner runner(invocation);
    } catch (const std::invalid_argument& error) {
      return error.what();
    }
    return "none";
  }

  // In units of what one subject holds.
  double PeakOf(const Invocation& invocation) {
    spec.test.measures.memory = true;
    const Trial trial = Try(invocation);
    EXPECT_THAT(trial, IsOk());
    return static_cast<double>(trial.measured.value().fragmentation->peak_resident_bytes.value()) / (32 * kMiB);
  }

  std::uintmax_t SizeOf(const std::string& name) const { return std::filesystem::file_size(folder + "/" + name); }

  // Waits for the command to write the file.
  pid_t PidIn(const std::string& name) const {
    pid_t pid = 0;
    while (!(std::ifstream(folder + "/" + name) >> pid)) std::this_thread::sleep_for(milliseconds(1));
    return pid;
  }

  const std::string subject = Fixture("subject");
};

TEST_F(CommandRunnerTest, RefusesWhatCannotRunUnderAnotherMalloc) {
  EXPECT_THAT(RefusalOf({}), HasSubstr("needs a program"));
  EXPECT_THAT(RefusalOf({{"no-such-program"}}), HasSubstr("no such program on PATH"));
  EXPECT_THAT(RefusalOf({{"ls -l"}}), HasSubstr("sh -c"));
  EXPECT_THAT(RefusalOf({{folder}}), HasSubstr("not an executable file"));
  EXPECT_THAT(RefusalOf({{"cat"}, "missing"}), HasSubstr("missing: no such file"));
  EXPECT_THAT(RefusalOf({{"cat"}, folder}), HasSubstr("regular file"));
  EXPECT_THAT(RefusalOf({{"cat"}, "", "missing"}), HasSubstr("missing: no such directory"));
  EXPECT_THAT(RefusalOf({{Fixture("static_subject")}}), HasSubstr("static_subject is statically linked"));
  EXPECT_THAT(RefusalOf({{Write("a", "#! " + Fixture("static_subject") + " x\n")}}),
              AllOf(HasSubstr("the interpreter of"), HasSubstr("statically linked")));
  EXPECT_THAT(RefusalOf({{Write("b", "#!/no/such/shell\n")}}), HasSubstr("/no/such/shell"));
  EXPECT_THAT(RefusalOf({{Write("c", "echo\n")}}), HasSubstr("neither a program nor a script"));
  EXPECT_THAT(RefusalOf({{Write("d", "#!" + folder + "/d\n")}}), HasSubstr("too many scripts"));
  EXPECT_THAT(RefusalOf({{Write("e", "\177ELF\1")}}), HasSubstr("another architecture"));
  EXPECT_EQ(RefusalOf({{Write("f", "#!/bin/sh\n")}, "/dev/null"}), "none");
}

TEST_F(CommandRunnerTest, RefusesAProgramThatChangesItsUser) {
  const std::string copy = folder + "/copy";
  std::filesystem::copy_file(subject, copy);
  if (chown(copy.c_str(), getuid() + 1, -1) != 0) GTEST_SKIP() << "only root can give a file away";
  chmod(copy.c_str(), 04755);
  EXPECT_THAT(RefusalOf({{copy}}), HasSubstr("set-user-ID"));
}

TEST_F(CommandRunnerTest, GivesEveryRunItsInputDirectoryAndWords) {
  Write("script", "#!/bin/sh\n[ \"$(cat)\" = text ] && [ \"$1\" = '-- $x' ] && [ \"$2\" = -- ] && printf x >> runs\n");
  CommandRunner runner({{"./script", "-- $x", "--"}, Write("input", "text"), folder});
  EXPECT_EQ(runner.files().size(), 2);
  for (int repeat = 0; repeat < 3; ++repeat) EXPECT_THAT(runner.Run(spec, Other(), kPatience), IsOk());
  EXPECT_EQ(SizeOf("runs"), 1 + 3);
}

TEST_F(CommandRunnerTest, CountsTheTimeAndFaultsOfOrphans) {
  const Trial trial = Try(Shell("(sleep 0.05; exec " + subject + " touch) & exit 0"));
  ASSERT_THAT(trial, IsOk());
  const Measurement& measured = *trial.measured;
  EXPECT_GT(measured.seconds, 0.05);
  EXPECT_GT(measured.cpu_seconds, 0);
  EXPECT_GT(measured.peak_rss_bytes, 32 * kMiB);
  EXPECT_GT(measured.process->minor_faults,
            Try(Shell("(sleep 0; exec " + subject + ")")).measured->process->minor_faults);
  EXPECT_EQ(measured.process->processes, 3);
  EXPECT_EQ(measured.operations, 1);
  EXPECT_EQ(measured.malloc_library, Other().malloc_library);
  EXPECT_FALSE(measured.process->shim_seconds);
}

TEST_F(CommandRunnerTest, LeavesTheHarnessesMemoryOutOfThePeak) {
  const std::string ballast(64 * kMiB, 'x');
  EXPECT_LT(Try({{"true"}}).measured->peak_rss_bytes, ballast.size() / 8);
}

TEST_F(CommandRunnerTest, AddsUpProcessesThatRunTogether) {
  EXPECT_THAT(PeakOf(Shell(subject + " hold & " + subject + " hold")), AllOf(Gt(2), Lt(2.5)));
  EXPECT_THAT(PeakOf({{subject, "apart"}}), AllOf(Gt(3), Lt(3.5)));
}

TEST_F(CommandRunnerTest, CountsPagesOnceThatAreSharedOrUsedInTurn) {
  EXPECT_THAT(PeakOf({{subject, "share"}}), AllOf(Gt(1), Lt(1.4)));
  EXPECT_THAT(PeakOf({{subject, "borrow"}}), AllOf(Gt(1), Lt(1.4)));
  EXPECT_THAT(PeakOf(Shell(subject + " touch; " + subject + " touch")), AllOf(Gt(1), Lt(1.4)));
}

TEST_F(CommandRunnerTest, FollowsMemoryOverTime) {
  const ProcessUsage usage = *Try(Shell("sleep 0.2; " + subject + " hold")).measured.value().process;
  ASSERT_EQ(usage.time_us.size(), usage.resident_bytes.size());
  ASSERT_THAT(usage.time_us.size(), AllOf(Gt(1), Lt(kMostSeriesPoints + 1)));
  EXPECT_LT(usage.resident_bytes.front(), 16 * kMiB);
  EXPECT_GT(std::ranges::max(usage.resident_bytes), 32 * kMiB);
}

TEST_F(CommandRunnerTest, GivesNoFiguresUnlessEveryProgramHadTheMalloc) {
  EXPECT_THAT(Try({{Fixture("own_malloc_subject")}}), EndsAs(kUnsupported, "has a malloc of its own"));
  EXPECT_THAT(Try(Shell(Fixture("own_malloc_subject") + "; true")), EndsAs(kUnsupported, "has a malloc of its own"));
  EXPECT_THAT(Try(Shell(Fixture("static_subject") + "; true")), EndsAs(kUnsupported, "statically linked"));
  EXPECT_THAT(Try(Shell("env -i /bin/true; true")), EndsAs(kUnsupported, "true did not show which malloc"));
  EXPECT_THAT(Try({{"env", "-u", "LD_PRELOAD", "env", "true"}}), EndsAs(kUnsupported, "did not show which malloc"));
  EXPECT_THAT(Try({{subject}}, {.malloc_library = Write("broken.so", "")}), EndsAs(kUnsupported, "libc.so.6, not"));
  EXPECT_THAT(Try({{Fixture("linked_subject")}}, Glibc()), EndsAs(kUnsupported, "other_malloc.so, not"));
  EXPECT_THAT(Try(Shell("[ -z $ONLY_NOW ] || env -i sleep 0.3"), With(Other(), "ONLY_NOW", "1")),
              EndsAs(kUnsupported, "sleep did not show which malloc"));
}

TEST_F(CommandRunnerTest, AcceptsProgramsThatDoHaveTheMalloc) {
  for (const Serving& serving : {Other(), Glibc()}) EXPECT_THAT(Try({{Fixture("fixed_subject")}}, serving), IsOk());
  EXPECT_THAT(Try({{Fixture("linked_subject")}}), IsOk());
  EXPECT_THAT(Try({{subject, "threads"}}), IsOk());
  EXPECT_THAT(Try(Shell("for i in $(seq 100); do env true; done | cat")), IsOk());
}

TEST_F(CommandRunnerTest, ExcusesOnlyAProgramThatWasKilledBeforeItCouldAnswer) {
  // The library's constructor runs before the witness's.
  EXPECT_THAT(Try(Shell("DIE=1 " + Fixture("linked_subject") + "; true")), IsOk());
  EXPECT_THAT(Try(Shell("env -i DIE=1 " + Fixture("linked_subject") + "; true")), EndsAs(kUnsupported, "did not show"));
  EXPECT_THAT(Try(Shell(Fixture("static_subject") + " die; true")), EndsAs(kUnsupported, "statically linked"));
}

TEST_F(CommandRunnerTest, DropsTheUsersOwnPreload) {
  setenv("LD_PRELOAD", Other().malloc_library.c_str(), 1);
  EXPECT_THAT(Try({{subject}}, Glibc()), IsOk());
  unsetenv("LD_PRELOAD");
}

TEST_F(CommandRunnerTest, BlamesAnAllocatorThatChangesTheResult) {
  const Serving changed = With(Other(), "CHANGE", "1");
  EXPECT_THAT(Try(Shell("seq 200000; echo $CHANGE"), changed), EndsAs(kWrongResult, "the output"));
  EXPECT_THAT(Try(Shell("echo $CHANGE; seq 200000"), With(Glibc(), "CHANGE", "1")), EndsAs(kWrongResult, "the output"));
  EXPECT_THAT(Try(Shell("exit $CHANGE"), changed), EndsAs(kWrongResult, "exit status 1, but 0"));
  EXPECT_THAT(Try(Shell("[ -z $CHANGE ] || kill -SEGV $$"), changed), EndsAs(kCrash, "Segmentation fault"));
  EXPECT_THAT(Try(Shell("[ -z $CHANGE ] || kill 0"), changed), EndsAs(kCrash, "Terminated"));
  EXPECT_THAT(Try({{subject}}, With(Other(), "FAULT", "1")), EndsAs(kCrash, "Aborted"));
}

TEST_F(CommandRunnerTest, DoesNotBlameAnAllocatorForOutputThatVaries) {
  EXPECT_THAT(Try(Shell("echo $$")), EndsAs(kOk, "only its exit status is checked"));
  // As the time of day does, this output repeats at first and then changes.
  CommandRunner runner(Shell("printf x >> runs; echo $(($(wc -c < runs) / 14))"));
  for (int repeat = 0; repeat < 12; ++repeat) EXPECT_THAT(runner.Run(spec, Glibc(), kPatience), IsOk());
  EXPECT_THAT(runner.Run(spec, Other(), kPatience), EndsAs(kOk, "only its exit status is checked"));
}

TEST_F(CommandRunnerTest, DoesNotTimeAFailureAsASuccess) {
  EXPECT_THAT(Try(Shell("echo no table >&2; echo '  ^' >&2; exit 1")),
              EndsAs(kUnsupported, "exit status 1 (no table)"));
  EXPECT_THAT(Try(Shell("kill -ABRT $$")), EndsAs(kUnsupported, "fails on the system's malloc, with Aborted"));
  EXPECT_THAT(Try(Shell("mkdir once")), EndsAs(kUnsupported, "first with exit status 0, and later with exit status 1"));
  const Trial answer = Try({{"grep", "absent"}});
  ASSERT_THAT(answer, EndsAs(kOk, "exits with status 1"));
  EXPECT_EQ(answer.measured->process->exit_status, 1);
}

TEST_F(CommandRunnerTest, KillsTheWholeTreeAtTheTimeout) {
  CommandRunner runner(Shell("[ -z $HANG ] || { (setsid sleep 600 & echo $! > pid); yes; }"));
  ASSERT_THAT(runner.Run(spec, Other(), kPatience), IsOk());
  EXPECT_THAT(runner.Run(spec, With(Other(), "HANG", "1"), milliseconds(500)), EndsAs(kTimeout, "--timeout"));
  EXPECT_NE(kill(PidIn("pid"), 0), 0);
}

TEST_F(CommandRunnerTest, TriesTheSystemsMallocAgainOnlyWithALongerTimeout) {
  CommandRunner runner(Shell("[ -e fast ] || sleep 600"));
  EXPECT_THAT(runner.Run(spec, Other(), milliseconds(20)), EndsAs(kTimeout, "on the system's malloc"));
  Write("fast", "");
  EXPECT_THAT(runner.Run(spec, Other(), milliseconds(20)), EndsAs(kTimeout, "on the system's malloc"));
  EXPECT_THAT(runner.Run(spec, Other(), kPatience), IsOk());
}

TEST_F(CommandRunnerTest, NamesAProgramThatIsLeftRunning) {
  EXPECT_THAT(CommandRunner(Shell("sleep 600 &")).Run(spec, Other(), milliseconds(500)),
              EndsAs(kTimeout, "sleep running"));
}

TEST_F(CommandRunnerTest, KillsTheWholeTreeWhenTheHarnessIsKilled) {
  const pid_t harness = fork();
  if (harness == 0) _exit(Try(Shell("(setsid sleep 600 & echo $! > pid); sleep 600")).ok() ? 0 : 1);
  const pid_t orphan = PidIn("pid");
  kill(harness, SIGKILL);
  waitpid(harness, nullptr, 0);
  for (int tries = 0; kill(orphan, 0) == 0 && tries < 10'000; ++tries) std::this_thread::sleep_for(milliseconds(1));
  EXPECT_NE(kill(orphan, 0), 0);
}

TEST_F(CommandRunnerTest, DoesNotBlameAnAllocatorForAFaultOfTheMachine) {
  CommandRunner runner({{"cat"}, Write("input", "text")});
  std::filesystem::remove(folder + "/input");
  EXPECT_THAT(runner.Run(spec, Other(), kPatience), EndsAs(kMachineFault, "No such file"));
  Write("input", "text");
  EXPECT_THAT(runner.Run(spec, Other(), kPatience), IsOk());
}

}  // namespace
}  // namespace heaphammer
