// Users' files as backends, through the built command.
#include <gmock/gmock.h>

#include <fstream>

#include "harness/measure/baselines.h"
#include "harness/measure/machine.h"
#include "harness/support/installation.h"
#include "tests/harness/cli/command_test.h"

namespace heaphammer {
namespace {

using testing::HasSubstr;

class PluginCommandsTest : public CommandTest {
 protected:
  PluginCommandsTest() { setenv("XDG_CACHE_HOME", cache_.path().c_str(), 1); }
  ~PluginCommandsTest() override { unsetenv("XDG_CACHE_HOME"); }

  // Saves the example that is written in C as Mine.c, with the first `from` replaced.
  void SaveExample(const std::string& from = "", const std::string& to = "") const {
    std::string text = ReadWholeFile(HEAPHAMMER_SOURCE_DIR "/examples/plugins/false_sharing.c");
    std::ofstream(scratch_.path() / "Mine.c") << text.replace(text.find(from), from.size(), to);
  }

 private:
  ScratchFolder cache_;
};

TEST_F(PluginCommandsTest, AnEditedPluginIsNeverResumedIntoOldResults) {
  const std::string command = "run --backend Mine.c --workload churn --ops 1000 --repeats 1 --out results";
  SaveExample();
  ASSERT_EQ(Heaphammer(command).exit_code, 0);
  EXPECT_THAT(Heaphammer(command).errors, HasSubstr("resuming"));
  SaveExample("kClasses = 64", "kClasses = 40");
  const ProcessResult edited = Heaphammer(command);
  EXPECT_EQ(edited.exit_code, 2);
  EXPECT_THAT(edited.errors, HasSubstr("build of Mine.c"));
}

TEST_F(PluginCommandsTest, AMallocsLibraryIsPreloadedAndProvesItself) {
  const std::filesystem::path library = std::filesystem::canonical(RequireLibrary(*FindBaseline("jemalloc")));
  std::filesystem::create_symlink(library, scratch_.path() / "mine.so");
  const ProcessResult result = Heaphammer("run --backend mine.so --workload churn --ops 1000 --repeats 1 --json");
  EXPECT_EQ(result.exit_code, 0) << result.output << result.errors;
  EXPECT_THAT(result.output, HasSubstr(library.string()));
  EXPECT_EQ(Heaphammer("stress --backend mine.so").exit_code, 2);
}

TEST_F(PluginCommandsTest, StressPassesASoundPluginOfSmallBlocksAndCatchesAFaultyOne) {
  SaveExample("size_class >= kClasses", "size_class > 8");
  EXPECT_THAT(Heaphammer("stress --backend Mine.c --seed 1 --budget 100ms").output, HasSubstr("clean"));
  SaveExample("size_class >= kClasses", "size_class > 3");
  EXPECT_EQ(Heaphammer("stress --backend Mine.c --seed 1 --budget 100ms").exit_code, 3);
  SaveExample("shared->top += block_bytes", "shared->top += 16");
  EXPECT_THAT(Heaphammer("stress --backend Mine.c --seed 1 --budget 100s").output, HasSubstr("FAILED"));
}

TEST_F(PluginCommandsTest, UnderASanitizerThePluginIsInstrumentedToo) {
  if (!std::filesystem::exists(LibexecPath("thread/trial"))) GTEST_SKIP() << "needs scripts/build-flavour thread trial";
  const std::string command =
      "run --backend Mine.c --workload churn --threads 2 --ops 9k --repeats 1 --sanitize thread";
  SaveExample();
  EXPECT_EQ(Heaphammer(command).exit_code, 0);
  // Relaxed counters order nothing. They make the threads race one after the other, while both are attaching.
  SaveExample("Thread* thread = calloc", R"(
    static volatile int threads;
    static int came, went;
    const int turn = __atomic_fetch_add(&came, 1, __ATOMIC_RELAXED);
    while (__atomic_load_n(&went, __ATOMIC_RELAXED) < turn) continue;
    ++threads;
    __atomic_fetch_add(&went, 1, __ATOMIC_RELAXED);
    while (__atomic_load_n(&went, __ATOMIC_RELAXED) < 2) continue;
    Thread* thread = calloc)");
  EXPECT_THAT(Heaphammer(command).output, testing::ContainsRegex("sanitizer: .*data race.*hh_attach"));
}

}  // namespace
}  // namespace heaphammer
