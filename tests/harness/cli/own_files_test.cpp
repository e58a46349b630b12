// Definitions, revisions, users' workloads and faults of the machine, through the built command.
#include <gmock/gmock.h>

#include <fstream>

#include "harness/measure/baselines.h"
#include "harness/measure/contenders.h"
#include "harness/measure/machine.h"
#include "harness/measure/trial.h"
#include "tests/harness/cli/command_test.h"

namespace heaphammer {
namespace {

using testing::HasSubstr;

class OwnFilesTest : public CommandTest {
 protected:
  void Write(const std::string& name, const std::string& text) const {
    std::filesystem::create_directories((scratch_.path() / name).parent_path());
    std::ofstream(scratch_.path() / name) << text;
  }

  // In the script, `hh` is a short run that prints its trials.
  ProcessResult Shell(const std::string& script) const {
    return RunProcess(
        {.arguments = {"env", "-C", scratch_.path(), "bash", "-ec",
                       R"(hh() { "$0" run --json --repeats 1 --workload mixed --ops 9000 "$@"; }; )" + script,
                       Program()},
         .environment = {{"XDG_CACHE_HOME", scratch_.path() / "cache"}}});
  }

  static std::vector<Trial> TrialsOf(const ProcessResult& result) {
    std::vector<Trial> trials;
    std::istringstream lines(result.output);
    for (std::string line; std::getline(lines, line);) trials.push_back(ParseTrial(line));
    EXPECT_FALSE(trials.empty()) << result.errors;
    return trials;
  }

  // "NAME:STATUS" for each trial.
  static std::string Statuses(const ProcessResult& result) {
    std::string text;
    for (const Trial& trial : TrialsOf(result))
      text += (text.empty() ? "" : " ") + trial.spec.contender.backend + ":" + std::string(NameOf(trial.status));
    return text;
  }

  void ExpectRefused(const std::string& script, const std::string& cause) const {
    const ProcessResult result = Shell(script);
    EXPECT_EQ(result.exit_code, 2) << script;
    EXPECT_THAT(result.errors, HasSubstr(cause));
  }

  // A plugin that refuses its region, and so is unsupported, if `refuses` holds.
  static std::string Plugin(const std::string& refuses, const std::string& preamble = "") {
    return preamble + R"(
      #include <stdlib.h>
      static char* top;
      void* hh_create(void* base, size_t bytes) { return ()" +
           refuses + R"() ? NULL : (top = base); }
      void* hh_allocate(void* arena, size_t bytes) { return (top += bytes) - bytes; }
      void hh_release(void* arena, void* block, size_t bytes) {})";
  }

  static constexpr const char* kCommit = "git add -A; git -c user.name=t -c user.email=t@example.org commit -qm t; ";
};

TEST_F(OwnFilesTest, ADefinitionsVariablesAndFlagsReachItAlone) {
  Write("p.c", Plugin(R"(FLAG || getenv("REFUSE"))", "#ifndef FLAG\n#define FLAG 0\n#endif"));
  const ProcessResult result = Shell(
      "hh --define a 'REFUSE=1 p.c' --define b 'p.c -DFLAG=1' --define c 'tlab -Xmn256k' --backend a,b,p.c,c,tlab");
  EXPECT_EQ(Statuses(result), "a:unsupported b:unsupported p.c:ok c:ok tlab:ok");
  const std::vector<Trial> trials = TrialsOf(result);
  EXPECT_EQ(trials.at(0).options, "REFUSE=1 p.c");
  EXPECT_GT(trials.at(3).measured->collections.minor, 0U);
  EXPECT_EQ(trials.at(4).measured->collections.minor, 0U);
}

TEST_F(OwnFilesTest, ACopyOfABaselineRunsWithItsOptions) {
  for (const std::string name : {"jemalloc", "mimalloc"}) {
    if (!IsInstalled(*FindBaseline(name))) continue;
    std::filesystem::copy_file(RequireLibrary(*FindBaseline(name)), scratch_.path() / (name + " copy.so"));
    const std::vector<Trial> trials = TrialsOf(Shell("B=" + name + "; hh --backend \"$B,$B copy.so\""));
    EXPECT_TRUE(trials.at(1).ok()) << trials.at(1).detail;
    EXPECT_THAT(trials.at(0).options, HasSubstr("HUGE_PAGES=1"));
    EXPECT_EQ(trials.at(0).options, trials.at(1).options);
  }
}

TEST_F(OwnFilesTest, AMallocMayBeGivenAsSource) {
  Write("m.c", R"(
    #include <string.h>
    void* Take(size_t bytes);
    void* malloc(size_t bytes) { return Take(bytes); }
    void* calloc(size_t count, size_t bytes) { return memset(malloc(count * bytes), 0, count * bytes); }
    void* realloc(void* old, size_t bytes) { return old ? memmove(malloc(bytes), old, bytes) : malloc(bytes); }
    void free(void* block) {})");
  Write("take.c", R"(
    static _Alignas(16) char space[1 << 28];
    static _Atomic unsigned long used;
    void* Take(unsigned long bytes) { bytes = (bytes | 15) + 1; return space + (used += bytes) - bytes; })");
  const ProcessResult result = Shell("hh --define m 'm.c take.c' --backend m");
  EXPECT_EQ(Statuses(result), "m:ok");
  EXPECT_THAT(TrialsOf(result).at(0).measured->malloc_library, HasSubstr("cache/heaphammer"));
}

TEST_F(OwnFilesTest, ARevisionIsBuiltWithItsOwnHeaders) {
  Write("r/src/p.c", Plugin("NEAR || FAR", "#include \"near.h\"\n#include <far.h>"));
  Write("r/src/near.h", "#define NEAR 0");
  Write("r/include/far.h", "#define FAR 0");
  Write("r/.gitattributes", "*.h export-ignore");
  const std::string compare =
      "hh --define old \"src/p.c@HEAD@{0} -I$PWD/include\" --define new 'src/p.c -I include' --backend old,new";
  EXPECT_EQ(
      Statuses(Shell(std::string("cd r; git init -q; ") + kCommit + "echo '#define NEAR 1' >src/near.h; " + compare)),
      "old:ok new:unsupported");
  EXPECT_EQ(Statuses(Shell("cd r; git checkout -q .; echo '#define FAR 1' >include/far.h; " + compare)),
            "old:ok new:unsupported");
  EXPECT_EQ(Shell("git -C r status --short").output, " M include/far.h\n");
  ExpectRefused("CPATH=$PWD/r/include hh --backend r/src/p.c@HEAD", "from the work tree");
  ExpectRefused("hh --backend r/src/p.c@absent", "no revision 'absent'");
  ExpectRefused("hh --backend r/q.c@HEAD", "no file q.c");
}

TEST_F(OwnFilesTest, ARevisionHasItsOwnSubmodules) {
  Write("r/p.c", Plugin("INNER", "#include \"lib/inner.h\""));
  Write("r/lib/inner.h", "#define INNER 0");
  const std::string commit = kCommit;
  EXPECT_EQ(
      Statuses(Shell("cd r; git init -q; (cd lib; git init -q; " + commit + "); git submodule -q add ./lib lib >&2; " +
                     commit + "(cd lib; echo '#define INNER 1' >inner.h; " + commit + "); hh --backend p.c@HEAD,p.c")),
      "p.c@HEAD:ok p.c:unsupported");
}

TEST_F(OwnFilesTest, AnyFileNameRunsResumesAndReports) {
  Write("a,001/caf\xE9.c", Plugin("0"));
  Write("x,\xE9.heap", "class A { int v; }\na = new A\n");
  const std::string run =
      "\"$0\" run --json --repeats 1 --ops 9 --reclaim count --workload 'x,\xE9.heap' --backend "
      "'glibc,a,001/caf\xE9.c' --out o";
  const ProcessResult first = Shell(run);
  EXPECT_EQ(Statuses(first), "glibc:ok a,001/caf\xE9.c:ok");
  EXPECT_EQ(Shell(run).output, first.output);
  const ProcessResult report = Shell("\"$0\" report o");
  EXPECT_TRUE(report.ok()) << report.errors;
}

TEST_F(OwnFilesTest, LinkedLibrariesAndVariablesAreConditions) {
  Write("p.c", Plugin(R"(Refuses() && getenv("MY_TUNING"))", "int Refuses(void);"));
  const std::string link = " | cc -shared -x c - -o libdep.so; ";
  const std::string run = "hh --define p \"p.c -L. -ldep -Wl,-rpath,$PWD\" --out o";
  ASSERT_EQ(Statuses(Shell("echo 'int Refuses(void) { return 0; }'" + link + run)), "p:ok jemalloc:ok");
  EXPECT_TRUE(Shell("UNRELATED=1 " + run).ok());
  ExpectRefused("MALLOC_ARENA_MAX=1 " + run, "environment was");
  const std::string merge = "; " + run + R"($V; "$0" report o o$V --out both)";
  EXPECT_THAT(Shell("V=1; export MALLOC_ARENA_MAX=1" + merge).output, HasSubstr("Part 2 of 2"));
  EXPECT_THAT(Shell("V=2; export MY_TUNING=1" + merge).output, HasSubstr("Part 2 of 2"));
  ExpectRefused("MY_TUNING=1 " + run, "MY_TUNING=1");
  ExpectRefused("echo 'int Refuses(void) { return 1; }'" + link + run + " --dry-run", "build of p was");
}

TEST_F(OwnFilesTest, ADryRunRefusesWhatARunWouldAndWritesNothing) {
  ExpectRefused("hh --workload server --set min_bytes=99,max_bytes=9 --dry-run", "min_bytes");
  ExpectRefused("hh --dry-run -- absent-program", "absent-program");
  ExpectRefused("touch file; hh --dry-run --out file/o", "Not a directory");
  EXPECT_TRUE(Shell("hh --dry-run --out o; test ! -e o").ok());
}

TEST_F(OwnFilesTest, ALimitOfTheMachineIsNoFindingAndAResumeTriesAgain) {
  const std::string run = "hh --backend tlab,lab-freelist,jemalloc --heap 16g --out o";
  const ProcessResult limited = Shell("ulimit -v 4000000; " + run);
  EXPECT_EQ(Statuses(limited), "tlab:machine-fault lab-freelist:machine-fault jemalloc:ok");
  EXPECT_EQ(limited.exit_code, 3);
  EXPECT_EQ(Statuses(Shell(run + " <&- 2>&-")), "tlab:ok lab-freelist:ok jemalloc:ok");
}

// The stacks of 64 threads do not fit, though the heap does.
TEST_F(OwnFilesTest, AThreadThatTheKernelRefusesIsNoCrash) {
  EXPECT_EQ(Statuses(Shell("ulimit -v 200000; hh --backend lab-freelist --reclaim free --heap 16m --threads 64")),
            "lab-freelist:machine-fault");
}

TEST_F(OwnFilesTest, ResultsThatCannotBeWrittenAreNoFinding) {
  const ProcessResult full = Shell("trap '' XFSZ; ulimit -f 4; hh --backend tlab --seed 1..20:1 --out o >/dev/null");
  EXPECT_THAT(full.errors, HasSubstr("the same command resumes"));
  EXPECT_EQ(full.exit_code, 3);
}

TEST_F(OwnFilesTest, ATimeoutRecordsItsLimitForACommandAsForAWorkload) {
  const std::vector<Trial> trials = TrialsOf(
      Shell(R"("$0" run --json --repeats 1 --backend glibc --timeout 50ms --workload churn --ops 1000g -- sleep 600)"));
  ASSERT_EQ(trials.size(), 2U);
  for (const Trial& trial : trials) EXPECT_EQ(trial.timeout_ms, 50U) << FormatTrial(trial);
}

TEST_F(OwnFilesTest, AUsersWorkloadRunsOnEveryBackendInEveryRegime) {
  const ProcessResult result = Shell(
      R"("$0" run --json --repeats 1 --ops 20000 --set sessions=50 --threads 2 --heap 32m -Xmn256k --measure memory )"
      "--backend all --reclaim gc,free,count --access direct,handle --calls inline,pointer "
      "--workload " HEAPHAMMER_SOURCE_DIR "/examples/workloads/sessions.cpp");
  EXPECT_TRUE(result.ok()) << result.errors;
  for (const Trial& trial : TrialsOf(result)) {
    EXPECT_EQ(trial.ok(), !WhyUnsupported(trial.spec.contender, Flavour::kPlain)) << FormatTrial(trial);
    if (trial.ok()) EXPECT_EQ(trial.measured->allocations, 2 * (2 * 20'000 + 1));
  }
}

TEST_F(OwnFilesTest, AUsersWorkloadThatFailsBlamesNoAllocatorAndIsNotBlamedForTheMachine) {
  Write("w.cpp", R"(
    #include <signal.h>
    #include <unistd.h>
    #include "workloads/memory.h"
    #include "workloads/workload.h"
    struct Workload {
      static heaphammer::WorkloadInfo Info() { return {"w", "", "", 9, {{"fault", "", 0, 0, 9}}}; }
      explicit Workload(const heaphammer::Job& job) : fault(job.parameters.at("fault")) {
        if (fault == 3) throw std::invalid_argument("three is refused");
        if (fault == 6) raise(SIGKILL);
      }
      std::uint64_t Run(heaphammer::Memory auto& memory, int) const {
        if (fault == 1) abort();
        if (fault == 5) raise(SIGKILL);
        if (fault == 7 && unlink("disturb") == 0) raise(SIGTERM);
        return fault == 2 ? getpid() : fault == 4 ? memory.kFrees : 0;
      }
      std::uint64_t fault;
    };)");
  const std::string run = R"("$0" run --json --repeats 1 --backend tlab,glibc --workload w.cpp --set fault=)";
  ExpectRefused(run + "1", "w.cpp fails by itself");
  ExpectRefused(run + "2", "on a second run");
  ExpectRefused(run + "3 --dry-run", "three is refused");
  EXPECT_EQ(Statuses(Shell(run + "4")), "tlab:wrong-result glibc:ok");
  ExpectRefused("hh --workload absent.cpp", "absent.cpp: no such file");

  // SIGKILL is how the kernel ends a process when memory runs out: here in the reference run, and then while planning.
  const ProcessResult killed = Shell(run + "5");
  EXPECT_EQ(Statuses(killed), "tlab:machine-fault glibc:machine-fault");
  EXPECT_EQ(killed.exit_code, 3);
  const ProcessResult killed_early = Shell(run + "6 --dry-run");
  EXPECT_THAT(killed_early.errors, HasSubstr("the machine could not run w.cpp: killed by SIGKILL"));
  EXPECT_EQ(killed_early.exit_code, 3);
  EXPECT_EQ(Statuses(Shell("touch disturb; " + run + "7; test ! -e disturb")), "tlab:ok glibc:ok");
}

}  // namespace
}  // namespace heaphammer
