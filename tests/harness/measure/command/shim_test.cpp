#include "tests/harness/measure/command/fixture.h"

namespace heaphammer {
namespace {

using enum TrialStatus;

class ShimTest : public CommandTest {
 protected:
  static Serving Strict() { return {.plugin_library = Fixture("strict_plugin.so")}; }
  static std::vector<Serving> All() { return {Strict(), {.backend = "lab-freelist"}, {.backend = "free-list"}}; }
  static Invocation Subject(const std::string& mode) { return {{Fixture("subject"), mode}}; }
};

TEST_F(ShimTest, ServesTheWholeInterface) {
  for (const Serving& serving : All()) EXPECT_THAT(Try(Subject("interface"), serving), IsOk());
}

// The strict plugin takes only two threads at a time, and the heap holds only a tenth of what the threads allocate.
TEST_F(ShimTest, DetachesThreadsAndReleasesWhatTheyFreeAsTheyEnd) {
  spec.test.heap_bytes = 4 * kMiB;
  for (const Serving& serving : All()) EXPECT_THAT(Try(Subject("threads"), serving), IsOk());
}

TEST_F(ShimTest, ForksWhileAnotherThreadUsesAPluginThatLocks) {
  for (const Serving& serving : All()) EXPECT_THAT(Try(Subject("forks"), serving), IsOk());
}

TEST_F(ShimTest, ServesEveryProgramOfAPipelineAndStatesItsCost) {
  const Trial trial = Try(Shell("seq 20000 | sort -S 4M | sed s/1/2/"), {.backend = "lab-freelist"});
  ASSERT_THAT(trial, IsOk());
  EXPECT_GT(trial.measured->process->shim_seconds, 0);
  EXPECT_THAT(trial.measured->malloc_library, testing::EndsWith("shim.so"));
}

TEST_F(ShimTest, CallsAFullRegionOutOfMemoryHoweverTheProgramTakesIt) {
  spec.test.heap_bytes = 4 * kMiB;
  for (const Serving& serving : All()) {
    for (const Invocation& command : {Subject("grow"), Subject("large"), Shell(Fixture("subject") + " large; true")}) {
      EXPECT_THAT(Try(command, serving), EndsAs(kOutOfMemory, "a heap of 4m is too small"));
    }
  }
}

TEST_F(ShimTest, SaysWhatIsWrongWithAPlugin) {
  const auto with = [&](const char* fault) { return Try(Subject("large"), With(Strict(), "FAULT", fault)); };
  EXPECT_THAT(with("create"), EndsAs(kUnsupported, "hh_create refuses"));
  EXPECT_THAT(with("attach"), EndsAs(kUnsupported, "hh_attach refuses"));
  EXPECT_THAT(with("small"), EndsAs(kUnsupported, "even from an empty region"));
  EXPECT_THAT(with("stray"), EndsAs(kWrongResult, "not within its region"));
  EXPECT_THAT(Try(Subject(""), {.plugin_library = Fixture("other_malloc.so")}), EndsAs(kUnsupported, "hh_release"));
}

TEST_F(ShimTest, BlamesTheMachineForAHeapThatCannotBeReserved) {
  spec.test.heap_bytes = std::uint64_t{1} << 60;
  EXPECT_THAT(Try(Subject(""), Strict()), EndsAs(kMachineFault, "cannot reserve the heap"));
}

}  // namespace
}  // namespace heaphammer
