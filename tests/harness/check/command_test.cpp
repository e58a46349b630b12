#include "tests/harness/cli/command_test.h"

#include <nlohmann/json.hpp>

#include "harness/support/installation.h"
#include "tests/harness/check/check_test.h"

namespace heaphammer::check {
namespace {

using testing::HasSubstr;

class CheckCommand : public CommandTest {
 protected:
  ProcessResult CheckText(const std::string& name, const std::string& text, const std::string& options = "") {
    return Heaphammer("check " + workshop_.Write(name, text) + " --schedules 100000 " + options);
  }

  // A bump allocator in C that runs `statement` at the start of each allocation.
  ProcessResult CheckWith(const std::string& statement, const std::string& options = "") {
    return CheckText("plugin.c", R"(
      #include <assert.h>
      #include <pthread.h>
      #include <stdio.h>
      #include <stdlib.h>
      #include <unistd.h>
      static char* base;
      static size_t size;
      static _Atomic size_t top;
      void* hh_create(void* region, size_t bytes) { return size = bytes, top = 0, base = region; }
      void* hh_allocate(void* thread, size_t bytes) {
        if (bytes > 4096) return NULL;
        )" + statement + R"(
        const size_t at = (top += bytes) - bytes;
        return at + bytes <= size ? base + at : NULL;
      })",
                     options);
  }

  Workshop workshop_;
};

TEST_F(CheckCommand, PassesTheExampleAndStatesItsBounds) {
  const ProcessResult result = Heaphammer("check " + kExamplePlugin.string() + " --schedules 200000");
  EXPECT_EQ(result.exit_code, 0);
  EXPECT_THAT(result.output, testing::AllOf(HasSubstr("safe and lock-free"), HasSubstr("sizes served: 8 to 64 bytes"),
                                            HasSubstr("every interleaving of up to 2 preemptions"),
                                            HasSubstr("entry points: hh_create, hh_allocate, hh_release, hh_destroy"),
                                            HasSubstr("assumed lock-free: operator delete, operator new")));
}

TEST_F(CheckCommand, PrintsTheSameShortFindingEveryTime) {
  const std::string untagged = Edited(kExamplePlugin, {"head.pops + 1", "head.pops"});
  const ProcessResult result = CheckText("untagged.cpp", untagged, "--json --seed 2");
  const auto verdict = nlohmann::json::parse(result.output);
  EXPECT_EQ(result.exit_code, 1);
  EXPECT_EQ(verdict["safe"], false);
  EXPECT_TRUE(verdict["progress"].is_null());
  const std::string interleaving = verdict["findings"][0]["interleaving"];
  EXPECT_THAT(interleaving, HasSubstr("head_.compare_exchange_weak(head, rest"));
  EXPECT_LT(std::ranges::count(interleaving, '\n'), 70);
  EXPECT_EQ(nlohmann::json::parse(CheckText("untagged.cpp", untagged, "--json --seed 2").output)["findings"],
            verdict["findings"]);

  const std::string token = verdict["findings"][0]["replay"];
  EXPECT_EQ(CheckText("untagged.cpp", untagged, "--replay " + token).exit_code, 1);
  const ProcessResult fixed = Heaphammer("check " + kExamplePlugin.string() + " --replay " + token);
  EXPECT_EQ(fixed.exit_code, 3);
  EXPECT_THAT(fixed.output, HasSubstr("does not recur"));
}

TEST_F(CheckCommand, DoesNotPassASearchThatIsTooShort) {
  const std::string untagged = workshop_.Write("untagged.cpp", Edited(kExamplePlugin, {"head.pops + 1", "head.pops"}));
  for (const char* schedules : {"1", "1000", "4000", "16000"}) {
    EXPECT_NE(Heaphammer("check " + untagged + " --schedules " + schedules).exit_code, 0) << schedules;
  }
  const ProcessResult result = Heaphammer("check " + kExamplePlugin.string() + " --schedules 4000");
  EXPECT_EQ(result.exit_code, 3);
  EXPECT_THAT(result.output, HasSubstr("raise --schedules"));
}

TEST_F(CheckCommand, LeavesOutReorderingsOnlyWhenAskedAndSaysSo) {
  const std::string check = "check " + (kTestPlugins / "weak/slot_list_1.cpp").string();
  EXPECT_THAT(Heaphammer(check + " --schedules 2000000").output,
              testing::ContainsRegex("L[0-9]+ load .*: read .*, although thread . had stored [0-9]+ at L[0-9]+  <<<"));
  const ProcessResult result = Heaphammer(check + " --schedules 200000 --memory-model SC");
  EXPECT_EQ(result.exit_code, 0);
  EXPECT_THAT(result.output, HasSubstr("only sequentially consistent"));
}

TEST_F(CheckCommand, TakesSeveralFilesAndFlagsAndPrintsACommandThatReplays) {
  const std::string files = workshop_.Write("main.c", "int answer(void); int main(void) { return answer(); }") + " " +
                            workshop_.Write("answer.c", "int answer(void) { return ANSWER; }");
  const ProcessResult passed = Heaphammer("check " + files + " --json -- -DANSWER=0");
  EXPECT_EQ(passed.exit_code, 0);
  EXPECT_THAT(passed.output,
              testing::AllOf(HasSubstr(R"("progress":null)"), HasSubstr(R"("complete":true,"exhaustive":true)")));
  const std::string failed = Heaphammer("check " + files + " -- -DANSWER=3").output;
  const std::size_t command = failed.find("check " + files);
  ASSERT_NE(command, std::string::npos) << failed;
  EXPECT_THAT(Heaphammer(failed.substr(command, failed.find('\n', command) - command)).output,
              HasSubstr("crash: the main thread ends the program with status 3"));
}

TEST_F(CheckCommand, BlamesTheMachineAndNotTheSubjectForALimit) {
  const ProcessResult result = RunProcess({.arguments = {"sh", "-c", R"(ulimit -v 8000000 && exec "$0" check "$1")",
                                                         LibexecPath("../../bin/heaphammer"), kExamplePlugin}});
  EXPECT_EQ(result.exit_code, 3);
  EXPECT_THAT(result.output, HasSubstr("lift `ulimit -v`"));
}

TEST_F(CheckCommand, FailsABlockingPluginUnlessThatIsAllowed) {
  const std::string lock = "static pthread_mutex_t m; pthread_mutex_lock(&m); pthread_mutex_unlock(&m);";
  EXPECT_EQ(CheckWith(lock).exit_code, 1);
  EXPECT_EQ(CheckWith(lock, "--allow-blocking").exit_code, 0);
}

TEST_F(CheckCommand, DoesNotPassWhatItNeverReachedAndIgnoresWhatThePluginPrints) {
  const ProcessResult result = CheckWith(R"(if (bytes == 8) puts("noise"); if (size == 12345) top = 7;)", "--json");
  EXPECT_EQ(result.exit_code, 3);
  EXPECT_EQ(nlohmann::json::parse(result.output)["complete"], false);
  EXPECT_THAT(nlohmann::json::parse(result.output)["unreached"].dump(), HasSubstr("top = 7"));
}

TEST_F(CheckCommand, SurvivesAPluginThatEndsOrNeverDoes) {
  for (const auto& [statement, report] : {std::pair("if (top > 64) exit(0);", "crash: thread 1 ends the process: exit"),
                                          {"assert(bytes != 24);", "assert(bytes != 24) fails"},
                                          {"if (top > 64) *(volatile int*)8 = 0;", "SIGSEGV at address 0x8"},
                                          {"if (top > 64) ((volatile char*)hh_allocate(0, 8))[0]++;", "crash: "},
                                          {"if (top > 0) base[0] = 1;", "corruption: "},
                                          {"while (top > 64) {}", "deadlock: "}}) {
    const ProcessResult result = CheckWith(statement);
    EXPECT_EQ(result.exit_code, 1) << statement;
    EXPECT_THAT(result.output, HasSubstr(report)) << statement;
  }
}

TEST_F(CheckCommand, CallsAPluginThatServesNothingInconclusive) {
  const ProcessResult result = CheckWith("return NULL;", "--json");
  EXPECT_EQ(result.exit_code, 3);
  EXPECT_THAT(result.output, HasSubstr(R"({"safe":null,"findings":[],"progress":"unknown")"));
}

TEST_F(CheckCommand, NamesWhatItCannotUse) {
  for (const auto& [statement, reason] :
       {std::pair("oops", "does not compile"), {"if (fork()) pipe(0);", "plugin.c:13: uses fork"}}) {
    const ProcessResult result = CheckWith(statement);
    EXPECT_EQ(result.exit_code, 2) << statement;
    EXPECT_THAT(result.errors, HasSubstr(reason));
  }
  EXPECT_THAT(CheckText("mangled.cpp", "void* hh_create(void* base, unsigned long) { return base; }").errors,
              HasSubstr("extern \"C\""));
  for (const auto& [statement, reason] :
       {std::pair("syscall(57);", "plugin.c:13  system call 57"),
        {"pthread_t t; pthread_create(&t, 0, 0, 0);", "an allocator that starts a thread"},
        {R"(__asm__ volatile("lock incq %0" : "+m"(size));)", "plugin.c:13: uses the assembly"}}) {
    const ProcessResult result = CheckWith(statement);
    EXPECT_EQ(result.exit_code, 3) << statement;
    EXPECT_THAT(result.output, HasSubstr(reason));
  }
}

TEST_F(CheckCommand, RefusesBadArguments) {
  for (const char* words : {"check", "check nonesuch", "check missing.cpp", "check missing.so", "check boehm",
                            "check glibc --schedules 0", "check glibc --budget 1s --schedules 9",
                            "check glibc --replay s1.0", "check tlab --update", "check tlab cas-bump",
                            "check tlab -- -O2", "check tlab --memory-model tso", "check tlab --accept missing.toml"}) {
    EXPECT_EQ(Heaphammer(words).exit_code, 2) << words;
  }
}

}  // namespace
}  // namespace heaphammer::check
