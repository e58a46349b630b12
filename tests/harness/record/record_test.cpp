// record, trace and trace:FILE, through the built command.
#include <fcntl.h>
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <csignal>
#include <fstream>
#include <nlohmann/json.hpp>
#include <set>
#include <sstream>

#include "harness/measure/baselines.h"
#include "harness/measure/machine.h"
#include "harness/measure/trial.h"
#include "harness/support/file_descriptor.h"
#include "harness/support/process.h"
#include "tests/harness/scratch_folder.h"
#include "workloads/trace/profile.h"

namespace heaphammer {
namespace {

using testing::HasSubstr;
using trace::EventKind;
using Words = std::vector<std::string>;

constexpr const char* kFromFirstRelease = HEAPHAMMER_SOURCE_DIR "/tests/workloads/trace/recorded_by_53f941d.hht";

class RecordTest : public testing::Test {
 protected:
  static ProcessResult Heaphammer(const Words& words, Command command = {}) {
    command.arguments.push_back(std::filesystem::read_symlink("/proc/self/exe").replace_filename("heaphammer"));
    command.arguments.insert(command.arguments.end(), words.begin(), words.end());
    return RunProcess(command);
  }

  ProcessResult Record(Words words, const Command& command = {}) const {
    words.insert(words.begin(), {"record", "-o", file_, "--"});
    return Heaphammer(words, command);
  }

  // The events on the recorded program's own blocks: m, c and a (with the alignment) allocate, r reallocates, f frees.
  Words OwnEvents(const std::string& suffix = "") const {
    const trace::Trace trace(file_ + suffix);
    trace::EventReader reader(trace);
    std::map<std::uint32_t, std::uint64_t> sizes;
    Words events;
    for (trace::Event event; reader.Next(event);) {
      if (event.kind == EventKind::kEndThread) continue;
      if (event.kind != EventKind::kFree) sizes[event.slot] = event.bytes;
      if (sizes[event.slot] / 1000 != 7) continue;
      events.push_back("mcafr"[static_cast<int>(event.kind)] + std::to_string(sizes[event.slot]));
      if (event.alignment != 0) events.back() += fmt::format("/{}", event.alignment);
    }
    return events;
  }

  std::ptrdiff_t CountFiles() const { return std::distance(std::filesystem::directory_iterator(folder_.path()), {}); }

  ScratchFolder folder_;
  std::string file_ = folder_.path() / "My Trace.hht";
};

TEST_F(RecordTest, SeesEveryCFunctionOnce) {
  ASSERT_TRUE(Record({RECORDED_PROGRAM, "c"}).ok());
  EXPECT_EQ(OwnEvents(),
            (Words{"m7001", "f7001", "c7002", "f7002", "m7003", "r7004", "r7005", "f7005", "a7006/32", "f7006",
                   "a7040/64", "f7040", "a7008/128", "f7008", fmt::format("a7009/{}", getpagesize()), "f7009"}));
}

TEST_F(RecordTest, SeesEveryOperatorOnceWhetherOrNotItCallsMalloc) {
  Words expected;
  for (int bytes = 7001; bytes <= 7006; ++bytes) {
    expected.insert(expected.end(), {fmt::format("m{}", bytes), fmt::format("f{}", bytes)});
  }
  for (const int bytes : {7168, 7168, 7424, 7424, 7680, 7680}) {
    expected.insert(expected.end(), {fmt::format("a{}/256", bytes), fmt::format("f{}", bytes)});
  }
  for (const char* name : {"glibc", "jemalloc", "mimalloc", "tcmalloc"}) {
    const auto library = LocateLibrary(*FindBaseline(name));
    if (!library) continue;
    ASSERT_TRUE(Record({RECORDED_PROGRAM, "operators"}, {{}, {{"LD_PRELOAD", *library}}}).ok()) << name;
    EXPECT_EQ(OwnEvents(), expected) << name;
    EXPECT_EQ(trace::Trace(file_).process().unknown_frees, 0) << name;
  }
}

// The pool is all that malloc serves, so it is all that the trace holds.
TEST_F(RecordTest, DisplacesNoReplacementOfAnOperatorWhereverItIsDefined) {
  for (const Words& command :
       {Words{C_HOST, OWN_OPERATORS}, Words{C_HOST, OWN_OPERATORS, "global"}, Words{HOST_WITH_OWN_OPERATORS}}) {
    ASSERT_TRUE(RunProcess({command}).ok());
    EXPECT_TRUE(Record(command).ok()) << command.back();
    EXPECT_EQ(OwnEvents(), Words{"m7999"}) << command.back();
    EXPECT_EQ(trace::Trace(file_).process().unknown_frees, 0) << command.back();
  }
  EXPECT_TRUE(Record({"sh", "-c", R"(LD_PRELOAD="$LD_PRELOAD:$1" exec "$0")", C_HOST, OWN_OPERATORS}).ok());
  EXPECT_EQ(OwnEvents("@2"), Words{"m7999"});
}

TEST_F(RecordTest, SeesTheUsualOperatorsOfAnExtensionInACHost) {
  ASSERT_TRUE(Record({C_HOST, USUAL_OPERATORS}).ok());
  EXPECT_EQ(OwnEvents(), (Words{"m7001", "f7001"}));
}

// These are processor times, which a loaded machine does not stretch.
TEST_F(RecordTest, EachImageOfAPidGetsItsOwnProcessorTime) {
  ASSERT_TRUE(Record({RECORDED_PROGRAM, "work-exec"}).ok());
  const trace::Trace trace(file_);
  ASSERT_EQ(trace.processes().size(), 2);
  const std::uint64_t both_us = trace.processes()[0].cpu_us + trace.processes()[1].cpu_us;
  EXPECT_GE(trace.processes()[0].cpu_us, 390'000);
  EXPECT_GE(both_us, 599'000);
  EXPECT_LE(both_us, trace.command_cpu_us() + 1000);
}

TEST_F(RecordTest, LeavesOutFailedCallsAndCountsUnknownFrees) {
  ASSERT_TRUE(Record({RECORDED_PROGRAM, "failures"}).ok());
  EXPECT_EQ(OwnEvents(), (Words{"m7001", "f7001"}));
  EXPECT_EQ(trace::Trace(file_).process().unknown_frees, 1);
}

TEST_F(RecordTest, SeesCallsBeforeConstructors) {
  ASSERT_TRUE(Record({RECORDED_PROGRAM, "early"}).ok());
  EXPECT_EQ(OwnEvents(), (Words{"m7001", "f7001"}));
}

// A free numbered after the next use of its address would show as an unknown free.
TEST_F(RecordTest, KeepsTheOrderOfThreadsThatReuseEachOthersAddresses) {
  ASSERT_TRUE(Record({RECORDED_PROGRAM, "swap"}).ok());
  const trace::Trace trace(file_);
  const trace::Profile profile = ProfileOf(trace);
  EXPECT_EQ(trace.process().unknown_frees, 0);
  EXPECT_EQ(profile.threads, 5);
  EXPECT_EQ(profile.sizes.bins[13].bytes, std::uint64_t{4} * 50'000 * (7001 + 7500));
  EXPECT_GT(profile.cross_thread_blocks, 0);
}

TEST_F(RecordTest, AForkAndAnExecEachStartAProcessAndNothingIsLost) {
  EXPECT_EQ(Record({RECORDED_PROGRAM, "fork"}).exit_code, 5);
  const trace::Trace trace(file_);
  ASSERT_EQ(trace.processes().size(), 3);
  EXPECT_EQ(OwnEvents("@1"), Words{"m7001"});
  EXPECT_EQ(trace.chosen(), 1);
  EXPECT_EQ(trace.process().events, 2000);
  EXPECT_EQ(trace.process().unknown_frees, 1);
  EXPECT_EQ(OwnEvents("@3").size(), 20);
  EXPECT_EQ(trace.processes()[2].pid, trace.processes()[0].pid);
  EXPECT_EQ(trace.processes()[2].command, "again _exit");
}

TEST_F(RecordTest, AKillLosesNothingAndPassesThrough) {
  EXPECT_EQ(Record({RECORDED_PROGRAM, "kill"}).signal, SIGKILL);
  EXPECT_EQ(std::ranges::count(OwnEvents(), "f7001"), 100'000);
}

TEST_F(RecordTest, ASignalToTheRecorderReachesTheCommand) {
  EXPECT_EQ(Record({RECORDED_PROGRAM, "term-parent"}).signal, SIGTERM);
  EXPECT_EQ(OwnEvents().size(), 20);
}

// setsid gives the job a process group of its own. The pipe stays open until the writer has finished.
TEST_F(RecordTest, KillingTheWholeJobStillLeavesTheTrace) {
  Record({RECORDED_PROGRAM, "kill-group"}, {{"sh", "-c", "setsid \"$@\" | cat", "sh"}});
  EXPECT_EQ(OwnEvents().size(), 20);
}

TEST_F(RecordTest, ArgumentsStreamsAndStatusPassThrough) {
  const ProcessResult result =
      Record({"sh", "-c", R"(cat; printf '<%s>' "$@"; echo oops >&2; exit 7)", "sh", "[a,b]", "", "--", "-o", "run"},
             {.arguments = {}, .input = "in"});
  EXPECT_EQ(result.output, "in<[a,b]><><--><-o><run>");
  EXPECT_EQ(result.errors, "oops\n");
  EXPECT_EQ(result.exit_code, 7);
}

TEST_F(RecordTest, AFailedRecordingLeavesTheOldFileAndNothingElse) {
  std::ofstream(file_) << "precious";
  const auto expect_failure = [&](const ProcessResult& result, const char* cause) {
    EXPECT_EQ(result.exit_code, 2);
    EXPECT_THAT(result.errors, HasSubstr(cause));
    EXPECT_EQ(ReadWholeFile(file_), "precious");
    EXPECT_EQ(CountFiles(), 1);
  };
  expect_failure(Record({"no-such-program"}), "cannot run no-such-program");
  expect_failure(Record({STATIC_PROGRAM}), "may be static");
  // The writer fails part-way, and the program must still run to its end.
  expect_failure(Record({RECORDED_PROGRAM, "random"}, {{"prlimit", "--fsize=4500000"}}), "File too large");
}

TEST_F(RecordTest, AnOutputThatCannotBeWrittenIsRefusedBeforeTheCommandRuns) {
  for (const auto& output : {folder_.path(), folder_.path() / "absent/file", std::filesystem::path("/dev/null")}) {
    const ProcessResult result = Heaphammer({"record", "-o", output, "--", "echo", "ran"});
    EXPECT_EQ(result.exit_code, 2);
    EXPECT_THAT(result.errors, HasSubstr("cannot write " + output.string()));
    EXPECT_EQ(result.output, "");
  }
}

TEST_F(RecordTest, TraceShowsTheChosenProcess) {
  Record({RECORDED_PROGRAM, "fork"});
  EXPECT_THAT(Heaphammer({"trace", file_ + "@3"}).output, testing::ContainsRegex("\\* @3 .* again _exit"));
  const auto json = nlohmann::json::parse(Heaphammer({"trace", file_, "--json", "--overhead"}).output);
  EXPECT_EQ(json["process"], 2);
  EXPECT_EQ(json["sizes"], R"([{"up_to": 8192, "blocks": 1000, "bytes": 7002000}])"_json);
  EXPECT_EQ(json["lifetimes"], R"([{"up_to": 1, "blocks": 1000, "bytes": 7002000}])"_json);
  EXPECT_EQ(json["cross_thread_share"], 0);
  EXPECT_EQ(json["replay"]["operations"], 2000);
}

TEST_F(RecordTest, TraceSaysWhatAReplayStandsForAndWhatTheFileLacks) {
  const std::string old = Heaphammer({"trace", kFromFirstRelease, "--overhead"}).output;
  EXPECT_THAT(old, HasSubstr("one process of the 4: @4 has 99.5% of their events"));
  EXPECT_THAT(old, HasSubstr("format 1 lacks the program's processor time"));
  EXPECT_THAT(old, testing::Not(HasSubstr("this command's malloc")));
  EXPECT_EQ(nlohmann::json::parse(Heaphammer({"trace", kFromFirstRelease, "--json"}).output).at("cpu_seconds"),
            nullptr);

  Record({RECORDED_PROGRAM, "sparse"});
  const std::string sparse = Heaphammer({"trace", file_, "--overhead"}).output;
  EXPECT_THAT(sparse, HasSubstr("had 256 MiB live and at most"));
  EXPECT_THAT(sparse, HasSubstr("cannot tell the allocator's share"));
  EXPECT_THAT(sparse, testing::Not(HasSubstr("one process of")));
}

TEST_F(RecordTest, RecordTellsATerminalThatATraceIsOfSeveralProcesses) {
  const FileDescriptor terminal(posix_openpt(O_RDWR | O_NOCTTY), "posix_openpt");
  ASSERT_EQ(unlockpt(terminal.get()), 0);
  Record({RECORDED_PROGRAM, "fork"}, {{"sh", "-c", R"("$@" 2>"$0")", ptsname(terminal.get())}});
  std::string said;
  for (char letter = 0; read(terminal.get(), &letter, 1) == 1;) said += letter;
  EXPECT_THAT(said, HasSubstr("one process of the 3"));
  EXPECT_THAT(said, HasSubstr("run -- COMMAND"));
}

TEST_F(RecordTest, ATrialCarriesWhatTheTraceKnows) {
  ASSERT_TRUE(Record({"sh", "-c", R"("$0" c; true)", RECORDED_PROGRAM}).ok());
  const Trial trial = ParseTrial(
      Heaphammer({"run", "--workload", "trace:" + file_ + "@2", "--backend", "tlab", "--repeats", "1", "--json"})
          .output);
  ASSERT_TRUE(trial.ok());
  EXPECT_EQ(trial.measured->recorded->other_processes, trace::Trace(file_).processes().size() - 1);
  EXPECT_DOUBLE_EQ(trial.measured->recorded->program_cpu_seconds.value(),
                   static_cast<double>(trace::Trace(file_ + "@2").process().cpu_us) / 1e6);
}

TEST_F(RecordTest, ARecordingReplaysWithOneChecksumOnEveryBackendInBothRegimes) {
  ASSERT_TRUE(Record({RECORDED_PROGRAM, "brief-swap"}).ok());
  const ProcessResult result = Heaphammer({"run", "--workload", "trace:" + file_, "--backend", "all", "--reclaim",
                                           "gc,free", "--threads", "1,2", "--heap", "64m", "--repeats", "1", "--json"});
  ASSERT_TRUE(result.ok()) << result.output << result.errors;
  std::set<std::uint64_t> checksums;
  std::set<Contender> contenders;
  std::istringstream lines(result.output);
  for (std::string line; std::getline(lines, line);) {
    const Trial trial = ParseTrial(line);
    if (!trial.ok()) continue;
    checksums.insert(trial.measured->checksum);
    EXPECT_TRUE(contenders.insert(trial.spec.contender).second) << "a trace sets its own threads";
  }
  EXPECT_EQ(checksums.size(), 1);
  EXPECT_GE(contenders.size(), 9);
}

TEST_F(RecordTest, RunRefusesATruncatedTraceBeforeAnyTrial) {
  Record({RECORDED_PROGRAM, "c"});
  std::filesystem::resize_file(file_, 40);
  const ProcessResult result = Heaphammer({"run", "--workload", "churn,trace:" + file_, "--json"});
  EXPECT_EQ(result.exit_code, 2);
  EXPECT_THAT(result.errors, HasSubstr(file_ + " is truncated"));
  EXPECT_EQ(result.output, "");
}

}  // namespace
}  // namespace heaphammer
