#include "tests/harness/cli/command_test.h"

#include <nlohmann/json.hpp>

#include "tests/harness/check/check_test.h"

namespace heaphammer::check {
namespace {

using testing::HasSubstr;

class CheckCommand : public CommandTest {
 protected:
  ProcessResult CheckText(const std::string& name, const std::string& text, const std::string& options = "") {
    return Heaphammer("check " + workshop_.Write(name, text) + " --schedules 5000 " + options);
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
  const ProcessResult result = Heaphammer("check " + kExamplePlugin.string() + " --schedules 20000");
  EXPECT_EQ(result.exit_code, 0);
  EXPECT_THAT(result.output, testing::AllOf(HasSubstr("safe and lock-free"), HasSubstr("sizes served: 8 to 64 bytes"),
                                            HasSubstr("exhaustive up to 2 preemptions")));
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

TEST_F(CheckCommand, FailsABlockingPluginUnlessThatIsAllowed) {
  const std::string lock = "static pthread_mutex_t m; pthread_mutex_lock(&m); pthread_mutex_unlock(&m);";
  EXPECT_EQ(CheckWith(lock).exit_code, 1);
  EXPECT_EQ(CheckWith(lock, "--allow-blocking").exit_code, 0);
}

TEST_F(CheckCommand, ListsWhatItNeverReachedAndIgnoresWhatThePluginPrints) {
  const ProcessResult result = CheckWith(R"(if (bytes == 8) puts("noise"); if (size == 12345) top = 7;)", "--json");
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
       {std::pair("oops", "does not compile"),
        {"pthread_t t; pthread_create(&t, 0, 0, 0);", "uses pthread_create"},
        {R"(__asm__ volatile("lock incq %0" : "+m"(size));)", "plugin.c:13: uses the instruction 'lock'"}}) {
    const ProcessResult result = CheckWith(statement);
    EXPECT_EQ(result.exit_code, 2) << statement;
    EXPECT_THAT(result.errors, HasSubstr(reason));
  }
  EXPECT_THAT(CheckText("mangled.cpp", "void* hh_create(void* base, unsigned long) { return base; }").errors,
              HasSubstr("must export hh_create"));
  const ProcessResult system_call = CheckWith("syscall(39);");
  EXPECT_EQ(system_call.exit_code, 3);
  EXPECT_THAT(system_call.output, HasSubstr("cannot be modelled: system call 39"));
}

TEST_F(CheckCommand, RefusesBadArguments) {
  for (const char* words :
       {"check", "check nonesuch", "check missing.cpp", "check missing.so", "check boehm", "check glibc --schedules 0",
        "check glibc --budget 1s --schedules 9", "check glibc --replay s1.0"}) {
    EXPECT_EQ(Heaphammer(words).exit_code, 2) << words;
  }
}

}  // namespace
}  // namespace heaphammer::check
